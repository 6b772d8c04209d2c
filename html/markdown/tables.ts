/** Turns the cells of an HTML table into a Markdown table, or into plain blocks if the table is there for layout. */
import type { Block, Inline, Table } from "./model.ts";

/** A `<td>` or a `<th>`. */
export interface Cell {
  blocks: Block[];
  isHeader: boolean;
  columnSpan: number;
  /** Infinity if it reaches the last row. */
  rowSpan: number;
}

/** A cell with more than this is a column of the page, not a value. A table with headers is given more room. */
const CELL_LIMITS = {
  plain: { lines: 8, characters: 600 },
  withHeaders: { lines: 40, characters: 3000 },
};

/** Spans and short rows are filled with empty cells, but only up to this many places for each real cell. */
const MAX_PLACES_PER_CELL = 16;

/** Even the smallest table may have this many places, since `colspan="100"` is a common way to say "all". */
const MIN_PLACES = 400;

/** The blocks that stand for a table. */
export function tableBlocks(allRows: Cell[][], isPresentation: boolean): Block[] {
  const cells = allRows.flat();
  if (isNumberedCode(cells)) return cells[1].blocks;
  if (isPresentation || !holdsData(allRows, cells)) return cells.flatMap((cell) => cell.blocks);
  return [toTable(allRows, cells.length)];
}

/** Highlighters put line numbers in a cell of their own, beside the code. */
function isNumberedCode(cells: Cell[]): boolean {
  if (cells.length !== 2 || cells[0].blocks.length !== 1 || cells[1].blocks[0]?.kind !== "code") return false;
  const [numbers] = cells[0].blocks;
  return numbers.kind === "code" && /^[\d\s]*$/.test(numbers.code);
}

function holdsData(rows: Cell[][], cells: Cell[]): boolean {
  const hasHeaders = cells.some((cell) => cell.isHeader);
  const hasColumns = rows.some((row) => row.filter(hasContent).length > 1);
  if (!cells.some(hasContent) || (!hasColumns && !hasHeaders)) return false;
  const limits = hasHeaders ? CELL_LIMITS.withHeaders : CELL_LIMITS.plain;
  return cells.every(({ blocks }) => {
    const isSection = blocks.length > 1 && blocks.some((block) => block.kind === "heading");
    if (!fitsInCell(blocks) || (isSection && !hasHeaders)) return false;
    const lines = linesOf(blocks);
    if (lines.length <= 1) return hasHeaders || lengthOf(lines.flat()) <= CELL_LIMITS.withHeaders.characters;
    // With one column there is nothing to line up.
    return hasColumns && lines.length <= limits.lines && lengthOf(lines.flat()) <= limits.characters;
  });
}

function hasContent(cell: Cell): boolean {
  return cell.blocks.length > 0;
}

function fitsInCell(blocks: Block[]): boolean {
  return blocks.every((block) => {
    if (block.kind === "list") return block.items.every(fitsInCell);
    if (block.kind === "quote") return fitsInCell(block.blocks);
    return block.kind !== "code" && block.kind !== "table";
  });
}

/** The content of each paragraph and heading. */
function linesOf(blocks: Block[]): Inline[][] {
  return blocks.flatMap((block) => {
    if (block.kind === "list") return block.items.flatMap(linesOf);
    if (block.kind === "quote") return linesOf(block.blocks);
    return "content" in block ? [block.content] : [];
  });
}

function lengthOf(content: Inline[]): number {
  let length = 0;
  for (const inline of content) {
    if ("text" in inline) length += inline.text.length;
    if ("children" in inline) length += lengthOf(inline.children);
  }
  return length;
}

function cellContent(cell: Cell | undefined): Inline[] {
  const lines = linesOf(cell?.blocks ?? []);
  return lines.flatMap((line, i) => i === 0 ? line : [{ kind: "break" }, ...line]);
}

/** A row's cells by column. A place that another cell spans is empty. */
type GridRow = (Cell | undefined)[];

function toTable(sourceRows: Cell[][], cellCount: number): Table {
  const maxPlaces = Math.max(MIN_PLACES, MAX_PLACES_PER_CELL * cellCount);
  const grid: GridRow[] = placeCells(sourceRows, maxPlaces) ?? sourceRows;
  const filled = grid.filter((row) => row.some((cell) => cell && hasContent(cell)));
  const rows = filled.map((row) => row.map(cellContent));

  // Markdown has no table without a header, so such a table gets an empty one.
  const startsWithHeader = filled[0].every((cell) => !cell || cell.isHeader || !hasContent(cell));
  const firstRow = startsWithHeader ? rows.shift()! : [];
  const width = grid.reduce((widest, row) => Math.max(widest, row.length), 0);
  return { kind: "table", header: Array.from({ length: width }, (_, i) => firstRow[i] ?? []), rows };
}

/** Puts each cell in its column, or gives undefined if that takes more than `maxPlaces`. */
function placeCells(rows: Cell[][], maxPlaces: number): GridRow[] | undefined {
  const maxWidth = maxPlaces / rows.length;
  /** For each column, the first row that no cell from above reaches. */
  const freeFrom: number[] = [];
  const usedColumns = new Set<number>();
  const grid: Map<number, Cell>[] = [];
  for (const [rowIndex, row] of rows.entries()) {
    const placed = new Map<number, Cell>();
    let column = 0;
    for (const cell of row) {
      while (freeFrom[column] > rowIndex) column++;
      if (column >= maxWidth) return undefined;
      placed.set(column, cell);
      if (hasContent(cell)) usedColumns.add(column);
      const end = Math.min(column + cell.columnSpan, Math.ceil(maxWidth));
      for (; column < end; column++) freeFrom[column] = rowIndex + cell.rowSpan;
    }
    grid.push(placed);
  }
  const columns = [...usedColumns].sort((left, right) => left - right);
  return grid.map((placed) => columns.map((column) => placed.get(column)));
}
