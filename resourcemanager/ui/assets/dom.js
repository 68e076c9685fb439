// @ts-check
// Describes elements, and brings the document into line with a description by changing only what
// differs, so that a refresh keeps focus, selection and scrolling. Strings only ever become text.

/**
 * Beside attributes and handlers (onclick), these have a meaning:
 * key identifies an element among its siblings, css holds style properties,
 * and follow keeps a scrolling box at its end, or leaves it alone once it is scrolled away from there.
 * @typedef {Record<string, any>} Props
 */
/** @typedef {{tag: string, props: Props, children: Child[]}} View */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {Array<Child>} Children */

/**
 * @param {string} selector A tag and its classes, as in "p.note".
 * @param {Props | null} [props]
 * @param {Child[]} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split('.');
  return { tag, props: { ...props, class: [...classes, props?.class].filter(Boolean).join(' ') || null }, children };
}

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const shown = new WeakMap();

/**
 * A child with no key is known by its position, in which absent siblings count.
 * @param {Child[]} children
 * @param {Map<string, View | string>} into
 */
function flatten(children, path = '', into = new Map()) {
  children.forEach((child, i) => {
    if (Array.isArray(child)) {
      flatten(child, `${path}${i}.`, into);
    } else if (child && typeof child === 'object') {
      const key = `${path}${child.tag}:${child.props.key ?? i}`;
      into.set(into.has(key) ? `${key}:${i}` : key, child);
    } else if (child || child === 0) {
      into.set(path + i, String(child));
    }
  });
  return into;
}

/** @param {Element} parent @param {Child[]} children */
export function render(parent, children) {
  const wanted = flatten(children);
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = shown.get(node)?.key ?? '';
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const node = kept.get(key) ?? create(parent, view);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof view !== 'string') update(node, view);
    else if (node.data !== view && !selected(node)) node.data = view;
    shown.set(node, { key, props: typeof view === 'string' ? {} : view.props });
  }
}

/** @param {Element} parent @param {View | string} view */
function create(parent, view) {
  if (typeof view === 'string') return document.createTextNode(view);
  if (view.tag === 'svg' || parent instanceof SVGElement) return document.createElementNS('http://www.w3.org/2000/svg', view.tag);
  return document.createElement(view.tag);
}

/** @param {Node} node */
function selected(node) {
  const selection = getSelection();
  return selection?.type === 'Range' && selection.containsNode(node, true);
}

/** @param {HTMLElement} element @param {View} view */
function update(element, { props, children }) {
  if (props.follow && element.scrollHeight - element.scrollTop - element.clientHeight > 8) return;
  const before = shown.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === 'css') {
      for (const property of Object.keys({ ...before.css, ...value })) element.style.setProperty(property, value?.[property] ?? '');
    } else if (name === 'value') {
      if (element !== document.activeElement) Reflect.set(element, name, value ?? '');
    } else if (name.startsWith('on')) {
      Reflect.set(element, name, value ?? null);
    } else if (value !== before[name] && name !== 'key' && name !== 'follow') {
      if (value == null || value === false) element.removeAttribute(name);
      else element.setAttribute(name, value === true ? '' : value);
    }
  }
  render(element, children);
  if (props.follow) element.scrollTop = element.scrollHeight;
}
