import { deepStrictEqual, match, ok, rejects, strictEqual, throws } from "node:assert";
import { createSocket } from "node:dgram";
import { createServer } from "node:net";
import { pathToFileURL } from "node:url";
import { startFakeSite } from "../../fake_site.ts";
import { parseHtml } from "../../html/mod.ts";
import { PoliteFetcher } from "../../mod.ts";
import { AGENT, pagePaths, pretend, scratch } from "../../tests/helpers.ts";
import { CookieJar } from "../cookies/jar.ts";
import { findBrowser } from "./executable.ts";
import { Renderer } from "./renderer.ts";

const ignore = findBrowser() === undefined;

const script = (body) => ({ body, headers: { "content-type": "text/javascript" } });
const page = (code, html = "") => ({
  body: `<!doctype html><p id="out">start</p>${html}<script type="module">${code}</script>`,
});
const textOf = (result, selector = "#out") => result.hasPage ? parseHtml(result.text()).get(selector) : result.message;

/** A fetcher and a renderer. The renderer reads its `options` anew for each page, so a step may change them. */
async function open(fetcherOptions = {}, rendererOptions = {}) {
  const quick = { userAgent: AGENT, state: ":memory:", intervalMs: 0, maxAttempts: 1 };
  const fetcher = await PoliteFetcher.open({ ...quick, ...fetcherOptions });
  const refused = [];
  const options = { fetcher, userAgent: AGENT, onRefused: (what) => refused.push(what), ...rendererOptions };
  const renderer = new Renderer(options);
  return {
    options,
    refused,
    render: async (url, load) => await renderer.render(await fetcher.fetch(url), load),
    async [Symbol.asyncDispose]() {
      await renderer.close();
      await fetcher.close();
    },
  };
}

/** A TCP and a UDP port on loopback, which note whatever reaches them. */
async function listeners() {
  const arrivals = [];
  const tcp = createServer((socket) => {
    arrivals.push("tcp");
    socket.destroy();
  });
  const udp = createSocket("udp4").on("message", () => arrivals.push("udp"));
  await new Promise((resolve) => tcp.listen(0, "127.0.0.1", resolve));
  await new Promise((resolve) => udp.bind(0, "127.0.0.1", resolve));
  return {
    arrivals,
    tcp: `127.0.0.1:${tcp.address().port}`,
    udp: `127.0.0.1:${udp.address().port}`,
    [Symbol.asyncDispose]: () => Promise.all([tcp, udp].map((server) => new Promise((done) => server.close(done)))),
  };
}

Deno.test("a browser that is missing, or is no browser, gets a clear error", async () => {
  throws(() => new Renderer({ browser: "/no/such/browser" }), /There is no browser at "\/no\/such\/browser"/);
  await using renderer = new Renderer({ browser: Deno.execPath(), userAgent: AGENT });
  await rejects(renderer.start(), /did not start as Chromium or Chrome would/);
});

Deno.test("rendering", { ignore }, async (test) => {
  const cookies = new CookieJar();
  await using run = await open({
    cookies,
    hostSettings: ({ pathname }) => pathname.startsWith("/paced") ? { intervalMs: 400 } : undefined,
  }, { cookies });
  // The steps that change no option and no cookie run at the same time.
  const underWay = [];
  function sideBySide(name, fn) {
    underWay.push(test.step({ name, fn, sanitizeOps: false, sanitizeResources: false, sanitizeExit: false }));
  }

  sideBySide("frames and workers are answered by the fetcher, and nothing needless is asked for", async () => {
    const code = `
      const heard = [];
      function hear({ data }) {
        heard.push(data);
        out.textContent = heard.sort().join(" ");
      }
      new Worker("/worker.js").onmessage = hear;
      addEventListener("message", hear);
      import("/moved.js").then(({ word }) => hear({ data: word }));
      navigator.sendBeacon("/beacon");
      new EventSource("/events");
      fetch("/cart").catch(() => {});
      fetch("/item", { method: "DELETE" }).catch(() => {});
      agent.textContent = navigator.userAgent;`;
    const html = `<p id="agent"></p><iframe src="/frame" sandbox="allow-scripts"></iframe><img src="/a.png">
      <video src="/a.mp4" autoplay></video><link rel="prefetch" href="/next"><link rel="icon" href="/icon">
      <style>@font-face { font-family: a; src: url(/a.woff2) } p { font-family: a }</style>`;
    await using site = startFakeSite({
      routes: {
        "/": page(code, html),
        "/worker.js": script(`fetch("/data").then((response) => response.text()).then(postMessage)`),
        "/data": { body: "worker" },
        "/frame": { body: `<script src="/frame.js"></script>` },
        "/frame.js": script(`parent.postMessage("frame", "*")`),
        "/moved.js": { redirect: "/lib/main.js" },
        "/lib/main.js": script(`export { word } from "./word.js"`),
        "/lib/word.js": script(`export const word = "module"`),
      },
    });
    const result = await run.render(site.url);
    strictEqual(textOf(result), "frame module worker");
    strictEqual(textOf(result, "#agent"), AGENT);
    deepStrictEqual(pagePaths(site).sort(), Object.keys(site.routes).sort());
    for (const { headers } of site.log) {
      strictEqual(headers["user-agent"], AGENT);
      strictEqual(headers["sec-ch-ua"], undefined);
    }
  });

  sideBySide("the page is read as a reader sees it", async () => {
    const code = `
      card.attachShadow({ mode: "open" }).innerHTML = "<b>Price: <slot></slot></b>";
      history.replaceState(null, "", "/shop/");
      alert("Hello");
      for (let i = 1; i <= 10; i++) setTimeout(() => out.dataset.step = i, 250 * i);
      setTimeout(() => out.textContent += confirm("Buy?"), 2500);`;
    const html = `<meta charset="windows-1252"><p id="out">caf\xe9 </p><div id="card">5</div><a href="tea">Tea</a>
      <noscript>Enable JavaScript</noscript><script>${code}</script>`;
    const body = Uint8Array.from(html, (character) => character.charCodeAt(0));
    await using site = startFakeSite({ routes: { "/": { body, headers: { "content-type": "text/html" } } } });
    const result = await run.render(site.url);
    const document = parseHtml(result.text(), { url: result.url });
    strictEqual(document.get("#out"), "café false");
    strictEqual(document.get("#card"), "Price: 5");
    strictEqual(document.get("a::url"), `${site.url}/shop/tea`);
    strictEqual(document.get("meta::attr(charset)"), "utf-8");
    strictEqual(document.querySelector("noscript"), null);
  });

  sideBySide("a failed script or data request fails the page, and missing data doesn't", async () => {
    const routes = {
      "/down": page(`fetch("/503")`),
      "/forbidden": page(`fetch("/403")`),
      "/no-script": page(`import("/404.js")`),
      "/posts": page(`fetch("/429", { method: "POST", body: "a" })`),
      "/leaves": page(`await fetch("/403"); location.href = "/about"`),
      "/gone": page(`out.textContent = (await fetch("/404")).status`),
      "/503": 503,
      "/403": 403,
      "/429": { status: 429, retryAfter: 0 },
    };
    await using site = startFakeSite({ routes });
    const paths = Object.keys(routes).slice(0, 6);
    const results = await Promise.all(paths.map((path) => run.render(site.url + path)));
    deepStrictEqual(results.map(({ hasPage }) => hasPage), [false, false, false, false, false, true]);
    deepStrictEqual(results.map(({ retryAt }) => retryAt !== undefined), [true, true, true, false, true, false]);
    match(results[0].message, /data request for http:.*\/503 failed/);
    strictEqual(textOf(results[5]), "404");
  });

  sideBySide("a script's redirect counts as any other", async () => {
    await using other = startFakeSite();
    await using site = startFakeSite({
      routes: {
        "/old": { body: `<script>localStorage.word = "kept"; location.href = "/new"</script>` },
        "/new": page(`out.textContent = localStorage.word`),
        "/away": page(`location.href = "${other.url}"`),
        "/form": page(`document.forms[0].submit()`, `<form method="post" action="/buy"></form>`),
      },
    });
    const [moved, declined, away, form] = await Promise.all([
      run.render(`${site.url}/old`),
      run.render(`${site.url}/old`, { follow: () => false }),
      run.render(`${site.url}/away`),
      run.render(`${site.url}/form`),
    ]);
    deepStrictEqual([moved.url, moved.redirects, textOf(moved)], [`${site.url}/new`, [`${site.url}/old`], "kept"]);
    deepStrictEqual([declined.reason, away.reason], ["redirect-declined", "redirect-declined"]);
    strictEqual(form.reason, "bad-redirect");
    deepStrictEqual(other.log, []);
  });

  sideBySide("the browser has no way out of its own", async () => {
    await using trap = await listeners();
    using dir = scratch();
    Deno.writeTextFileSync(dir("local.js"), `out.textContent = "a file was read"`);
    const file = pathToFileURL(dir("local.js"));
    const code = `
      new WebSocket("ws://${trap.tcp}/");
      new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://${trap.tcp}/"); new WebTransport("https://${trap.udp}/")'])));
      window.open("http://${trap.tcp}/");
      for (const url of ["${file}", "chrome://version/"]) fetch(url).then(() => out.textContent = url, () => {});
      // A new frame is the usual way to get back what was deleted.
      const Peer = window.RTCPeerConnection ?? document.body.appendChild(document.createElement("iframe")).contentWindow.RTCPeerConnection;
      if (Peer) {
        const turn = { urls: "turn:${trap.tcp}?transport=tcp", username: "a", credential: "b" };
        const peer = new Peer({ iceServers: [{ urls: "stun:${trap.udp}" }, turn] });
        peer.createDataChannel("a");
        peer.setLocalDescription();
      }
      download.click();
      location.href = "${file}";`;
    const html = `<link rel="preconnect" href="http://${trap.tcp}"><link rel="dns-prefetch" href="http://${trap.tcp}">
      <script type="speculationrules">{ "prefetch": [{ "urls": ["/next"] }], "prerender": [{ "urls": ["/later"] }] }</script>
      <a id="download" href="/file.zip" download></a><script src="${file}"></script><iframe src="${file}"></iframe>`;
    await using site = startFakeSite({ routes: { "/": page(code, html) } });
    strictEqual(textOf(await run.render(site.url)), "start");
    deepStrictEqual(trap.arrivals, []);
    deepStrictEqual(pagePaths(site), ["/"]);
  });

  await Promise.all(underWay);

  await test.step("scripts see the jar's cookies, but for HttpOnly ones, and their own are sent", async () => {
    const code = `out.textContent = document.cookie; document.cookie = "own=3"; fetch("/data")`;
    await using site = startFakeSite({ routes: { "/": page(code), "/data": 200 } });
    cookies.setCookies(new URL(site.url), ["token=1", "session=2; HttpOnly"]);
    strictEqual(textOf(await run.render(site.url)), "token=1");
    deepStrictEqual(site.log.at(-1).headers.cookie.split("; ").sort(), ["own=3", "session=2", "token=1"]);
  });

  await test.step("another host needs a grant, and a POST needs more", async () => {
    const headers = { "access-control-allow-origin": "*" };
    await using api = startFakeSite({ routes: { "/data": { body: "yes", headers } } });
    const code = `
      const ask = (url, init) => fetch(url, init).then((response) => response.text(), () => "no");
      const post = { method: "POST", body: "{}", headers: { "content-type": "application/json" } };
      out.textContent = [await ask("${api.url}/data"), await ask("/via"), await ask("${api.url}/data", post)];`;
    await using site = startFakeSite({ routes: { "/": page(code), "/via": { redirect: `${api.url}/data` } } });
    run.refused.length = 0;
    strictEqual(textOf(await run.render(site.url)), "no,no,no");
    deepStrictEqual(api.log, []);
    run.options.grantFor = () => ({ isNamed: true, mayPost: false });
    strictEqual(textOf(await run.render(site.url)), "yes,yes,no");
    deepStrictEqual(run.refused.map(({ kind }) => kind), ["host", "host", "host", "post"]);
    run.options.grantFor = () => ({ isNamed: true, mayPost: true });
    strictEqual(textOf(await run.render(site.url)), "yes,yes,yes");
    run.options.grantFor = undefined;
  });

  await test.step("neither our time-out nor the page's runs while we wait for the pace", async () => {
    const code = `
      const signal = AbortSignal.timeout(300);
      await Promise.all([1, 2, 3, 4, 5, 6, 7].map((n) => fetch("/paced/" + n, { signal })));
      out.textContent = "done";`;
    await using site = startFakeSite({ routes: { "/": page(code), "*": 200 } });
    Object.assign(run.options, { timeoutMs: 2500, waitFor: "#out:contains(done)" });
    strictEqual(textOf(await run.render(site.url)), "done");
    run.options.waitFor = undefined;
  });

  await test.step("a page that loops, never rests or asks too much costs that page only", async () => {
    await using site = startFakeSite({
      routes: {
        "/loops": page(`while (true);`),
        "/restless": page(`let n = 0; setInterval(() => fetch("/poll?" + n++), 500)`),
        "/greedy": page(`for (let n = 0; n < 201; n++) fetch("/part?" + n)`),
        "/polls": page(`setInterval(() => fetch("/poll"), 300)`),
        "*": 200,
      },
    });
    const render = (path) => run.render(site.url + path);
    run.options.timeoutMs = 1000;
    const endless = await Promise.all(["/loops", "/restless"].map(render));
    run.options.timeoutMs = undefined;
    deepStrictEqual(endless.map(({ reason }) => reason), ["timeout", "timeout"]);
    const [greedy, polls] = await Promise.all(["/greedy", "/polls"].map(render));
    strictEqual(greedy.reason, "too-large");
    strictEqual(pagePaths(site).filter((path) => path.startsWith("/part")).length, 200);
    strictEqual(textOf(polls), "start");
  });

  await test.step("waitFor waits past a quiet moment, and makes up for a failed request", async () => {
    const code = `fetch("/503"); setTimeout(() => out.innerHTML = "<b>late</b>", 4000)`;
    await using site = startFakeSite({ routes: { "/": page(code), "/503": 503 } });
    run.options.waitFor = "b:contains(late)";
    strictEqual(textOf(await run.render(site.url)), "late");
  });
});

Deno.test("a wildcard doesn't open a private address to a public page", { ignore }, async () => {
  const html = page(`fetch("http://127.0.0.1:9999/a"); fetch("https://cdn.example/a")`).body;
  const fetch = pretend(() => html);
  await using run = await open({ fetch }, { grantFor: () => ({ isNamed: false, mayPost: true }) });
  ok((await run.render("http://shop.example/")).hasPage);
  const hosts = new Set(fetch.calls.map(({ url }) => new URL(url).host));
  deepStrictEqual([...hosts], ["shop.example", "cdn.example"]);
  deepStrictEqual(run.refused, [{ kind: "host", host: "127.0.0.1:9999" }]);
});
