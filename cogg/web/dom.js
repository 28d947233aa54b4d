// Building elements. A string is only ever a text node, so nobody's words can become markup.

const AT_FIRST = 10_000; // characters of a long text

/** `h("p.note", {title}, "text", child)`. Properties are optional, and empty children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node[name] = value;
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child instanceof Node || (child && child.length)));
  return node;
}

/** Show one child for each item. A child whose item is the same stays as it is, with its focus and what was opened. */
export function sync(parent, items, draw) {
  const before = new Map([...parent.children].map((child) => [child.drawnFrom, child]));
  const wanted = items.map((item) => {
    const drawnFrom = JSON.stringify(item);
    const kept = before.get(drawnFrom);
    before.delete(drawnFrom);
    return kept ?? Object.assign(draw(item), { drawnFrom });
  });
  const staying = new Set(wanted);
  for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
  wanted.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at]));
}

/** Text from cogg itself, whose backticks mark commands and settings. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

export const problem = (error) => h("p.problem", { role: "alert" }, prose(error.message));
export const empty = (title, hint) => h(".empty", h("p.title", title), h("p", prose(hint)));
export const tag = (text, tone) => h(tone ? `span.tag.${tone}` : "span.tag", text);

/** A definition list of the pairs whose value is not empty. */
export const facts = (pairs) =>
  h(
    "dl",
    pairs.filter(([, value]) => value && value.length !== 0).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** A button that waits for its action, and shows a failure beside itself. */
export function button(selector, label, action, properties = {}) {
  let failure;
  const node = h(`button${selector}`, { type: "button", ...properties }, label);
  node.onclick = async (event) => {
    // The second click of a double click may land on a button that has only just moved here.
    if (node.ariaDisabled || event.detail > 1) return;
    failure?.remove();
    node.ariaDisabled = "true"; // unlike `disabled`, this keeps the focus
    try {
      await action();
    } catch (error) {
      node.after((failure = problem(error)));
    }
    node.ariaDisabled = null;
  };
  return node;
}

/** Someone's words. Of a long text only the start is shown, since laying out megabytes stalls a browser. */
export function passage(text) {
  if (text.length <= AT_FIRST) return text;
  let shown = 0;
  const node = h("span");
  const more = button(".quiet", "Show more", extend);
  function extend() {
    shown = 2 * shown || AT_FIRST;
    if (shown < text.length) fill(node, text.slice(0, shown).replace(/\p{Surrogate}$/u, ""), "… ");
    else (fill(node, text), more.remove());
  }
  extend();
  return [node, more];
}

/** A disclosure whose content is fetched each time it is opened. */
export function disclosure(selector, summary, load) {
  const body = h(".body");
  const node = h(`details${selector}`, h("summary", summary), body);
  node.ontoggle = async () => {
    if (!node.open) return;
    fill(body, await load().catch(problem));
    node.scrollIntoView({ block: node.offsetHeight < node.closest("main")?.offsetHeight ? "nearest" : "start" });
  };
  return node;
}
