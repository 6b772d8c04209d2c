import { strictEqual } from "node:assert";
import { isEmptyShell } from "./empty_shell.ts";

const APP = `<script src="/app.js"></script>`;

Deno.test("an empty shell of scripts is recognised", () => {
  for (
    const html of [
      `<title>Shop</title><div id="root"></div>${APP}`,
      `<body><noscript>You need to enable JavaScript to run this app.</noscript><div></div>${APP}`,
      `<body><noscript>Bitte einschalten <img src="/pixel"></noscript><main></main>${APP}`,
      `<p>Loading…</p><script type="module">start()</script>`,
      `<app-root>Loading...</app-root><footer><a href="/legal">Legal</a></footer>${APP}`,
    ]
  ) strictEqual(isEmptyShell(html), true, html);
});

Deno.test("a small real page is no shell", () => {
  for (
    const html of [
      `<h1>Hello</h1>${APP}`,
      `<div id="root"></div>`,
      `<div id="app"><h1>Tea</h1></div>${APP}`,
      `<h1>Tea</h1><noscript>Please enable JavaScript</noscript>${APP}`,
      `<a href="/in"><img src="/door.png"></a>${APP}`,
      `<script type="application/ld+json">{}</script>`,
      `<p>${"Real words. ".repeat(30)}</p><div id="app"></div>${APP}`,
    ]
  ) strictEqual(isEmptyShell(html), false, html);
});
