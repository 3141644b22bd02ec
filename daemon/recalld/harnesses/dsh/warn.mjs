/** Tell the person, on standard error. */
export function warn(line) {
  console.error(line.startsWith("recalld") ? line : `recalld: ${line}`);
}
