/** Whose tokens the APIs accept. Replace these with your identity provider's. */
export const signIn = { issuer: "https://sign-in.example.com/", audience: "acme" };
