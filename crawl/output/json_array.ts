/** Items as one JSON array, with an item on each line. */

/** A `Renderer`. */
export async function* renderJsonArray(readLines: () => AsyncIterable<string>): AsyncGenerator<string> {
  let separator = "";
  yield "[";
  for await (const line of readLines()) {
    yield `${separator}\n${line}`;
    separator = ",";
  }
  yield "\n]\n";
}
