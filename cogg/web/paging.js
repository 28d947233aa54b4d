// A list that is read a page at a time, newest page first, and kept current.

import { get } from "./api.js";

export class Pages {
  /** `field` holds the list in each answer, oldest first. */
  constructor(path, field, query = {}) {
    Object.assign(this, { path, field, query, items: [], next: null, depth: 1 });
  }

  async read(cursor) {
    const answer = await get(this.path, { ...this.query, cursor });
    return { items: answer[this.field], next: answer.next };
  }

  /** Read again as many pages as are shown. */
  async refresh() {
    let { items, next } = await this.read();
    for (let page = 1; next != null && page < this.depth; page++) {
      const older = await this.read(next);
      [items, next] = [[...older.items, ...items], older.next];
    }
    Object.assign(this, { items, next });
  }

  async more() {
    this.depth++;
    await this.refresh();
  }
}

/** Older commits do not change, so only the newest page is read again. An erasure starts the view afresh. */
export class Commits extends Pages {
  constructor(subject) {
    super(`${subject.path}/timeline`, "commits", { limit: 50 });
  }

  async refresh() {
    const { items, next } = await this.read();
    const joins = items.length && this.items.at(-1)?.tick >= items[0].tick - 1;
    if (joins) this.items = [...this.items.filter((it) => it.tick < items[0].tick), ...items];
    else Object.assign(this, { items, next });
  }

  async more() {
    const cursor = this.next;
    const { items, next } = await this.read(cursor);
    if (this.next === cursor) Object.assign(this, { items: [...items, ...this.items], next });
  }
}
