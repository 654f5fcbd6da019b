type Tree = Record<string, unknown>;

/**
 * The value at `key` and `path`: from the output whose key is a prefix of those, or else an object
 * gathered from the outputs below them. `finish` sees each object so gathered, with its key.
 */
export function lookUp(
  outputs: ReadonlyMap<string, unknown>,
  key: string,
  path: readonly string[],
  finish?: (gathered: Tree, key: string) => void,
): { value: unknown } | undefined {
  for (let length = path.length; length >= 0; length--) {
    const prefix = [key, ...path.slice(0, length)].join(".");
    if (outputs.has(prefix)) {
      const member = (holder: unknown, name: string) => (holder as Tree | undefined)?.[name];
      return { value: path.slice(length).reduce(member, outputs.get(prefix)) };
    }
  }
  const whole = [key, ...path].join(".");
  const below = [...outputs.keys()].filter((other) => other.startsWith(`${whole}.`));
  if (below.length === 0) return undefined;
  const names = new Set(below.map((other) => other.slice(whole.length + 1).split(".")[0]!));
  const gathered = Object.fromEntries(
    [...names].map((name) => [name, lookUp(outputs, whole, [name], finish)!.value]),
  );
  finish?.(gathered, whole);
  return { value: gathered };
}
