/** The index of the last member that passes a test, or 0 if none does. Those that pass must come first. */
export function lastIndexWhere<Member>(list: Member[], passes: (member: Member) => boolean): number {
  let low = 0;
  let high = list.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(list[middle])) low = middle;
    else high = middle - 1;
  }
  return low;
}
