/** The types of file that a crawl wants, by Content-Type. */

const TYPE_NAMES: Record<string, RegExp> = {
  html: /^(text\/html|application\/xhtml\+xml)$/,
  pdf: /^application\/(x-)?pdf$/,
  text: /^text\/plain$/,
  markdown: /^text\/(x-)?markdown$/,
  csv: /^text\/(csv|tab-separated-values)$/,
  json: /[/+]json$/,
  xml: /^(text|application)\/(?!xhtml)([\w.-]+\+)?xml$/,
  image: /^image\//,
  audio: /^audio\//,
  video: /^video\//,
};

function testFor(given: string): (mediaType: string) => boolean {
  const name = given.trim().toLowerCase();
  if (Object.hasOwn(TYPE_NAMES, name)) return (mediaType) => TYPE_NAMES[name].test(mediaType);
  if (/^\w+\/\*$/.test(name)) return (mediaType) => mediaType.startsWith(name.slice(0, -1));
  if (/^\w+\/[\w.+-]+$/.test(name)) return (mediaType) => mediaType === name;
  const names = Object.keys(TYPE_NAMES).join(", ");
  throw new TypeError(`A type is one of ${names}, or a media type such as application/zip, not "${given}"`);
}

/** For the fetcher's `wantsType`. An answer that names no type is read, since it may well be a page. */
export function typeTest(types: string[]): (contentType: string | undefined) => boolean {
  if (types.length === 0) throw new TypeError("types must name at least one type");
  const tests = types.map(testFor);
  return (contentType) => {
    const mediaType = contentType?.split(/[;,]/, 1)[0].trim().toLowerCase();
    return !mediaType || tests.some((matches) => matches(mediaType));
  };
}
