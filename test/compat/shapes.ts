/** What a set of values have in common: the types found at one place, and the same for each place below it. */
export class Shape {
  count = 0;
  private objects = 0;
  private readonly types = new Set<string>();
  private readonly fields = new Map<string, Shape>();
  private items: Shape | undefined;

  static of(values: readonly unknown[]): Shape {
    const shape = new Shape();
    for (const value of values) shape.add(value);
    return shape;
  }

  /**
   * How `present` differs, where a reader of one could trip over the other. A new field that is only
   * sometimes written is no difference, since its readers must already do without it.
   */
  changesIn(present: Shape, path: string): string[] {
    // Whether a short-lived state is ever written depends on timing, so null says nothing.
    const [before, after] = [this, present].map(({ types }) =>
      [...types]
        .filter((type) => type !== "null")
        .sort()
        .join(" or "),
    );
    if (before && after && before !== after) return [`${path} was ${before}, and is now ${after}`];
    const changes = this.items && present.items ? this.items.changesIn(present.items, `${path}[]`) : [];
    if (this.objects === 0 || present.objects === 0) return changes;
    for (const [name, field] of this.fields) {
      const now = present.fields.get(name);
      if (!now) changes.push(`${path}.${name} is no longer written`);
      else changes.push(...field.changesIn(now, `${path}.${name}`));
    }
    for (const [name, field] of present.fields) {
      if (!this.fields.has(name) && field.count === present.objects) changes.push(`${path}.${name} is new`);
    }
    return changes;
  }

  private add(value: unknown): void {
    if (value === undefined) return;
    this.count++;
    if (value === null) this.types.add("null");
    else if (typeof value !== "object") this.types.add(typeof value);
    else if (ArrayBuffer.isView(value)) this.types.add("bytes");
    else if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      this.types.add(value.constructor.name);
      for (const item of value.values()) (this.items ??= new Shape()).add(item);
    } else {
      this.types.add("object");
      this.objects++;
      for (const [name, field] of Object.entries(value)) {
        if (field === undefined) continue;
        if (!this.fields.has(name)) this.fields.set(name, new Shape());
        this.fields.get(name)!.add(field);
      }
    }
  }
}
