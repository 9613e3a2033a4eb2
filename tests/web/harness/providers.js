// Places to log in at, on loopback: a real provider of OpenID Connect, and a stand-in for Discord.
// Both ask who is there with the same form, and send the browser back to `mapUrl`.

import { createHash, generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const random = () => randomBytes(15).toString("hex");
const FORM = `<link rel="icon" href="data:,"><form method="post"><input name="account" aria-label="Account">
  <button>Allow</button><button name="deny" value="yes">Deny</button></form>`;

async function listen(handle) {
  const server = http.createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/** The fields of the form, or null after showing it. */
async function ask(request, response) {
  if (request.method === "POST") return Object.fromEntries(new URLSearchParams(await text(request)));
  response.writeHead(200, { "content-type": "text/html" }).end(FORM);
  return null;
}

/** `accounts` has the claims of each subject. While `down` is set, it answers nothing but 503. */
export async function startOidc(mapUrl, accounts) {
  const secret = `${random()}+/%`;
  const server = await listen(async (request, response) => {
    if (self.down) return response.writeHead(503).end();
    if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
    const form = await ask(request, response);
    if (!form) return;
    if (form.deny) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId: form.account, clientId: "spoor" });
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
    const result = { login: { accountId: form.account }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(server.url, {
    clients: [{ client_id: "spoor", client_secret: secret, redirect_uris: [mapUrl] }],
    claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    jwks: { keys: [key] },
    cookies: { keys: [random()] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  });
  const flags = [`--oidc-issuer=${server.url}`, "--oidc-client-id=spoor", `--oidc-client-secret=${secret}`];
  const self = { ...server, flags, secrets: [secret], down: false };
  provider.on("grant.success", ({ body }) => self.secrets.push(body.access_token, body.id_token));
  return self;
}

/**
 * What Discord's documentation says of OAuth2, Get Current User and Get Current User Guild Member.
 * `users` has a `username` for each id, and `member` for those who are in the guild.
 */
export async function startDiscord(mapUrl, guild, users) {
  const [clientId, secret] = ["332269999912132000", random()];
  const [codes, tokens] = [new Map(), new Map()];

  async function authorize(request, response, query) {
    const isValid = query.client_id === clientId && query.redirect_uri === mapUrl && query.response_type === "code";
    if (!isValid || query.code_challenge_method !== "S256") return response.writeHead(400).end();
    const form = await ask(request, response);
    if (!form) return;
    const code = random();
    codes.set(code, { ...query, id: form.account });
    const answer = { ...(form.deny ? { error: "access_denied" } : { code }), state: query.state, iss: server.url };
    response.writeHead(303, { location: `${mapUrl}?${new URLSearchParams(answer)}` }).end();
  }

  async function exchange(request) {
    if (request.headers["content-type"] !== "application/x-www-form-urlencoded") return [400, { error: "invalid_request" }];
    if (request.headers.authorization !== `Basic ${btoa(`${clientId}:${secret}`)}`) return [401, { error: "invalid_client" }];
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    const granted = codes.get(form.code);
    codes.delete(form.code);
    const challenge = createHash("sha256").update(String(form.code_verifier)).digest("base64url");
    const isValid = form.grant_type === "authorization_code" && form.redirect_uri === mapUrl;
    if (!isValid || granted?.code_challenge !== challenge || form.code_verifier.length < 43) {
      return [400, { error: "invalid_grant", error_description: `Invalid code ${form.code} for ${secret}` }];
    }
    const [access, refresh] = [random(), random()];
    tokens.set(`Bearer ${access}`, granted);
    self.secrets.push(access, refresh, form.code, form.code_verifier);
    return [200, { access_token: access, token_type: "Bearer", expires_in: 604800, refresh_token: refresh, scope: granted.scope }];
  }

  async function api(request, path) {
    if (!/^DiscordBot \(\S+, [\d.]+\)/.test(request.headers["user-agent"])) return [403, { code: 40333 }];
    if (path === "/api/oauth2/token" && request.method === "POST") return exchange(request);
    const { id, scope = "" } = tokens.get(request.headers.authorization) ?? {};
    const needed = path === "/api/v10/users/@me" ? "identify" : "guilds.members.read";
    if (!scope.split(" ").includes(needed)) return [401, { message: "401: Unauthorized", code: 0 }];
    const { username, member, isRateLimited } = users[id];
    const user = { id, username, discriminator: "0", global_name: "The Owner", avatar: null };
    if (needed === "identify") return [200, user];
    if (isRateLimited) return [429, { message: "You are being rate limited.", retry_after: 60, global: false }];
    if (path !== `/api/v10/users/@me/guilds/${guild}/member` || !member) return [404, { message: "Unknown Guild", code: 10004 }];
    return [200, { user, nick: "The Owner", joined_at: "2025-04-26T06:26:56.936000+00:00", flags: 0, ...member }];
  }

  const server = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, server.url);
    if (pathname === "/oauth2/authorize") return authorize(request, response, Object.fromEntries(searchParams));
    const [status, body] = await api(request, pathname);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  const flags = [`--discord-url=${server.url}`, `--discord-client-id=${clientId}`, `--discord-client-secret=${secret}`];
  const self = { ...server, flags: [...flags, `--discord-guild=${guild}`], secrets: [secret] };
  return self;
}
