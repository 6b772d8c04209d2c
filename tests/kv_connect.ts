/** A stand-in for a KV Connect server, so that Deno's real client can be tested: reads and atomic writes only. */
import { MemoryStore } from "./memory_kv.ts";

/** A protobuf message as lists of numbers and bytes, by field number. */
function decode(bytes) {
  const fields = Array.from({ length: 8 }, () => []);
  let at = 0;
  const varint = () => bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * varint();
  while (at < bytes.length) {
    const [tag, number] = [varint(), varint()];
    fields[tag >> 3].push(tag & 7 ? bytes.subarray(at, at += number) : number);
  }
  return fields;
}

function encode(fields) {
  const varint = (n) => n < 128 ? [n] : [n % 128 + 128, ...varint(Math.floor(n / 128))];
  return Uint8Array.from(
    fields.flatMap(([field, value]) =>
      typeof value === "number" ? [field << 3, ...varint(value)] : [field << 3 | 2, ...varint(value.length), ...value]
    ),
  );
}

/**
 * As denokv does, it allows 10 checks in a commit. `losesReply` is asked after each commit that was applied. `isAway` is
 * asked with each request's token. A client may choose its own, by adding to the end of `token`.
 */
export function startKvConnect({ losesReply = () => false, isAway = () => false } = {}) {
  const [store, token] = [new MemoryStore(), "test-token"];
  const handlers = {
    snapshot_read: (request) => [
      ...request[1].map(decode).map(([, [start], [end], [limit], [reverse]]) => {
        const entries = store.range(start.toHex(), end.toHex(), limit, reverse);
        const entry = ({ key, value, encoding, versionstamp }) =>
          encode([[1, key], [2, value], [3, encoding], [4, Uint8Array.fromHex(versionstamp)]]);
        return [1, encode(entries.map((one) => [1, entry(one)]))];
      }),
      [4, 1],
      [8, 1],
    ],
    atomic_write(request) {
      const checks = request[1].map(decode).map((
        [, [key], [version]],
      ) => [key.toHex(), version?.some(Boolean) ? version.toHex() : null]);
      const writes = request[2].map(decode).map(([, [key], [packed], [type]]) => {
        const [, [value], [encoding]] = decode(packed ?? []);
        return [key.toHex(), type === 1 && { key, value, encoding }];
      });
      if (checks.length > 10) return new Response("Too many checks", { status: 400 });
      const version = store.commit(checks, writes);
      // To the client, a proxy's 502 and a dropped connection are alike: it sends the commit again.
      if (version && losesReply()) return new Response("Bad gateway", { status: 502 });
      return version ? [[1, 1], [2, Uint8Array.fromHex(version)]] : [[1, 2]];
    },
  };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const clientToken = request.headers.get("authorization")?.replace("Bearer ", "");
    if (!clientToken?.startsWith(token)) return new Response("Bad token", { status: 401 });
    if (isAway(clientToken)) return new Response("Bad gateway", { status: 502 });
    const handler = handlers[request.url.split("/").at(-1)];
    if (handler) {
      // A client that was killed leaves half a request.
      const body = await request.bytes().catch(() => undefined);
      if (!body) return new Response(null, { status: 400 });
      const reply = handler(decode(body));
      if (reply instanceof Response) return reply;
      return new Response(encode(reply), {
        headers: { "content-type": "application/x-protobuf" },
      });
    }
    const [databaseId, expiresAt] = ["00000000-0000-4000-8000-000000000000", new Date(Date.now() + 86_400_000)];
    return Response.json({
      version: 2,
      databaseId,
      uuid: databaseId,
      endpoints: [{ url: `${url}/kv`, consistency: "strong" }],
      token: clientToken,
      expiresAt,
    });
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  return { url, token, [Symbol.asyncDispose]: () => server.shutdown() };
}
