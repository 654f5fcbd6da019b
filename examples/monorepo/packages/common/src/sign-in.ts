/** Whose tokens the APIs accept. Replace these with your identity provider's. */
export const signIn = { issuer: "https://accounts.google.com", audience: "acme" };
