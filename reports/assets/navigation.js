"use strict";
// The style sheet shows the view that is or contains the URL's :target, so links, Back and Forward need no script.
const getElement = (id) => document.getElementById(id);
const getCurrentView = () => document.querySelector(":target")?.closest(".view") ?? getElement("overview");
const REPORT_TITLE = document.title;
const MAX_MATCHES = 30;

function createElement(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent }, properties);
}

function updateNavigation() {
  const view = getCurrentView();
  document.title = view.dataset.title ? `${view.dataset.title} · ${REPORT_TITLE}` : REPORT_TITLE;
  for (const link of getElement("menu").children) {
    link.ariaCurrent = link.hash === `#${view.dataset.section ?? view.id}` ? "page" : null;
  }
}

// Search: every term must occur. Matches in an id rank first, then those in a title, then those in the text.
let searchIndex = null;

function buildSearchIndex() {
  return [...document.querySelectorAll("[data-title]")].map((element) => {
    const { title, subtitle = "", section } = element.dataset;
    const blocks = element.querySelectorAll("h1, p, pre, dd, td.line, figcaption");
    // A section lists its items' names, so only its title is indexed.
    const isSection = element.matches(".view") && !section;
    const text = isSection ? "" : [...blocks].map((block) => block.textContent).join(" ").replace(/\s+/g, " ");
    const category = getElement(section)?.dataset.title ?? (isSection ? "Section" : "Trusted rule");
    const fields = [title, `${title} ${subtitle}`, `${title} ${subtitle} ${text}`].map((field) => field.toLowerCase());
    return { id: element.id, title, subtitle, text, category, fields };
  });
}

function createMatchLink({ id, title, subtitle, text, category }, rank, term) {
  const start = Math.max(0, text.toLowerCase().indexOf(term) - 25);
  const link = createElement("a", "", { href: `#${encodeURIComponent(id)}` });
  const description = rank < 2 ? subtitle : `…${text.slice(start, start + 140)}`;
  link.append(createElement("code", title), createElement("small", category), createElement("span", description));
  return link;
}

function showMatches() {
  const query = getElement("query").value.trim().toLowerCase();
  if (!query) return getElement("matches").replaceChildren();
  const terms = query.split(/\s+/);
  const rankItem = ({ fields }) =>
    fields[0] === query ? -0.5 : fields.findIndex((field) => terms.every((term) => field.includes(term)));
  const matches = (searchIndex ??= buildSearchIndex())
    .map((item) => ({ item, rank: rankItem(item) }))
    .filter(({ rank }) => rank !== -1)
    .sort((first, second) => first.rank - second.rank);
  const children = matches.slice(0, MAX_MATCHES).map(({ item, rank }) => createMatchLink(item, rank, terms[0]));
  if (!matches.length) children.push(createElement("p", "Nothing matches."));
  if (matches.length > MAX_MATCHES) children.push(createElement("p", `${matches.length - MAX_MATCHES} more. Add a word.`));
  getElement("matches").replaceChildren(...children);
}

function closeSearch() {
  getElement("query").value = "";
  showMatches();
}

function handleKey(event) {
  const query = getElement("query");
  const stops = [query, ...getElement("matches").querySelectorAll("a")];
  const index = stops.indexOf(document.activeElement);
  if (index < 0 && event.key === "/" && !event.ctrlKey && !event.metaKey) query.focus();
  else if (index < 0) return;
  else if (event.key === "ArrowDown") stops[index + 1]?.focus();
  else if (event.key === "ArrowUp") stops[index - 1]?.focus();
  else if (event.key === "Enter") stops[index || 1]?.click();
  else if (event.key === "Escape") closeSearch();
  else return;
  event.preventDefault();
}

function toggleTheme() {
  const root = document.documentElement;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? systemTheme) === "dark" ? "light" : "dark";
  accessStorage((storage) => storage.setItem("lemmacheck-theme", root.dataset.theme));
}

// A sandboxed frame, such as a CI artifact viewer, throws on any use of localStorage.
function accessStorage(callback) {
  try {
    return callback(localStorage);
  } catch {
    return null;
  }
}

// Pointing at a statement highlights every lemma that it depends on.
function highlightDependencies(id) {
  const edges = [...document.querySelectorAll(".graph path")];
  const ids = new Set([id]);
  for (const dependent of ids) {
    for (const edge of edges) if (edge.dataset.dependent === dependent) ids.add(edge.dataset.lemma);
  }
  for (const element of document.querySelectorAll(".graph > *")) {
    element.classList.toggle("highlighted", ids.has(element.dataset.id ?? element.dataset.dependent));
  }
}

// Pointing at a legend item, or focusing it, fades the other series.
function isolateSeries(item, isActive) {
  const index = [...item.parentElement.children].indexOf(item);
  item.closest("figure").querySelectorAll("g").forEach((layer, layerIndex) => {
    layer.classList.toggle("faded", isActive && layerIndex !== index);
  });
}

for (const [type, isActive] of Object.entries({ mouseover: true, focusin: true, mouseout: false, focusout: false })) {
  addEventListener(type, ({ target }) => {
    const [node, item] = [".graph a", ".legend li[tabindex]"].map((selector) => target.closest?.(selector));
    if (node) highlightDependencies(isActive ? node.dataset.id : null);
    if (item) isolateSeries(item, isActive);
  });
}
addEventListener("click", ({ target }) => {
  if (target.closest("#menu a")) getElement("menu").togglePopover(false);
  // The clicked link must stay in the document until the browser has followed it.
  if (target !== getElement("query") && getElement("query").value) setTimeout(closeSearch);
});
addEventListener("keydown", handleKey);
addEventListener("hashchange", updateNavigation);
addEventListener("pageshow", updateNavigation);
getElement("query").oninput = showMatches;
getElement("theme").onclick = toggleTheme;
const storedTheme = accessStorage((storage) => storage.getItem("lemmacheck-theme"));
if (storedTheme) document.documentElement.dataset.theme = storedTheme;
