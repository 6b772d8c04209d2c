/** The three ways to write a form's entries (HTML standard, §4.10.21.6 to 9). Texts have one character for each byte. */
import { createEncoder } from "./charset.ts";
import type { Entry } from "./fill.ts";

export interface FormBody {
  contentType: string;
  content: string;
}

/** Gives each line break as CRLF, and each name and value as its bytes. */
export function encodeEntries(entries: Entry[], encoding: string): Entry[] {
  const encode = createEncoder(encoding);
  const toBytes = (text: string): string => encode(text.replace(/\r\n?|\n/g, "\r\n"));
  return entries.map((entry) => ({ ...entry, name: toBytes(entry.name), value: toBytes(entry.value) }));
}

function percentEncode(byte: string): string {
  return `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}

/** `URLSearchParams` would do this for UTF-8 only. */
export function urlEncoded(entries: Entry[]): string {
  const escape = (bytes: string): string => bytes.replace(/[^\w*. -]/g, percentEncode).replaceAll(" ", "+");
  return entries.map(({ name, value }) => `${escape(name)}=${escape(value)}`).join("&");
}

function multipart(entries: Entry[]): FormBody {
  const boundary = `----FormBoundary${crypto.randomUUID()}`;
  const parts = entries.map(({ name, value, isFile }) => {
    const disposition = `Content-Disposition: form-data; name="${name.replace(/["\r\n]/g, percentEncode)}"`;
    const head = isFile ? `${disposition}; filename=""\r\nContent-Type: application/octet-stream` : disposition;
    return `--${boundary}\r\n${head}\r\n\r\n${value}\r\n`;
  });
  return { contentType: `multipart/form-data; boundary=${boundary}`, content: `${parts.join("")}--${boundary}--\r\n` };
}

/** The body of a POST. An `enctype` that is missing or unknown means urlencoded. */
export function formBody(entries: Entry[], enctype: string): FormBody {
  if (enctype === "multipart/form-data") return multipart(entries);
  if (enctype === "text/plain") {
    return { contentType: enctype, content: entries.map(({ name, value }) => `${name}=${value}\r\n`).join("") };
  }
  return { contentType: "application/x-www-form-urlencoded", content: urlEncoded(entries) };
}
