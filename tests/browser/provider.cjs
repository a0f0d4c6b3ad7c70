// An OpenID Connect provider for the tests: the certified `oidc-provider`, with its development sign-in page.
// Arguments: its port, and the console's callback. A login like "dana+desk+design" is in the groups after its name.

const { Provider } = require("oidc-provider");

const [port, callback] = process.argv.slice(2);

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "tallykeep", client_secret: "a secret: with+odd/characters", redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  pkce: { required: () => true },
  findAccount(_, login) {
    const [name, ...groups] = login.split("+");
    const claims = { sub: login, email: `${name}@studio.example`, email_verified: name !== "unverified", groups };
    return { accountId: login, claims: () => claims };
  },
});

// The token of "forged" is altered after it has been signed.
provider.use(async (context, next) => {
  await next();
  if (!context.body?.id_token) return;
  const [header, payload, signature] = context.body.id_token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  if (!claims.sub.startsWith("forged")) return;
  const altered = Buffer.from(JSON.stringify({ ...claims, groups: ["operations"] })).toString("base64url");
  context.body.id_token = [header, altered, signature].join(".");
});

provider.listen(port, "127.0.0.1", () => console.log("The provider is listening"));
