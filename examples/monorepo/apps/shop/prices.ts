/** In cents. */
export const prices = { mug: 1200, poster: 800 };
