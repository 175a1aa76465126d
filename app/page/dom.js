// Builds elements. Strings only ever become text nodes, so a customer's markup stays text.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = ["svg", "polyline"].includes(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Users' text, which keeps its own writing direction. A name may wrap at its underscores. */
export const text = (value) => h("bdi", {}, value.split(/(?<=_)/).map((part, index) => [index > 0 && h("wbr"), part]));

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);
export const hint = (...children) => h("p.hint", {}, children);
export const notice = (kind, ...children) => h(`p.notice.${kind}`, { role: kind === "error" && "alert" }, children);
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

export function select(options, attributes) {
  const choices = options.map(([value, label]) => h("option", { value, selected: value === attributes.value }, label));
  return h("select", attributes, choices);
}

/** A button that shows a failure as a toast, and cannot be pressed again while it works. */
export function button(label, action, { kind = "plain", key, ...attributes } = {}) {
  let isBusy = false;
  async function onclick() {
    if (isBusy) return;
    isBusy = true;
    await Promise.resolve().then(action).catch(showError);
    isBusy = false;
  }
  const shortcut = key && h("kbd", { "aria-hidden": "true" }, key.toUpperCase());
  return h(`button.${kind}`, { type: "button", onclick, "aria-keyshortcuts": key, ...attributes }, label, shortcut);
}

export function form(action, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    Promise.resolve().then(action).catch(showError);
  }
  return h("form", { onsubmit }, children);
}

/** Fills an element when the content is ready. Of overlapping loads, only the last one shows. */
export function load(element, content, waiting = "Loading…") {
  const turn = (element.turn = Symbol());
  const show = (children) => element.turn === turn && fill(element, children).removeAttribute("aria-busy");
  element.setAttribute("aria-busy", "true");
  if (!element.hasChildNodes()) fill(element, hint(waiting));
  content().then(show, (error) => show(notice("error", error.message)));
  return element;
}

let toastTimer;

export function toast(...children) {
  const area = fill(document.getElementById("toast"), h("div", {}, children));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(area), 8000);
}

export const showError = (error) => toast(h("span.failure", {}, error.message));

/** A modal form. Resolves to whether it was confirmed. */
export function ask(title, confirm, ...children) {
  const actions = h(
    "div.actions",
    {},
    h("button.primary", { value: "yes" }, confirm),
    button("Cancel", () => dialog.close()),
  );
  const body = h("form", { method: "dialog" }, h("h2", { id: "question" }, title), children, actions);
  const dialog = h("dialog", { "aria-labelledby": "question" }, body);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
