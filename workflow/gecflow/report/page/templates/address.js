// The page's state is its address, #PLACE?QUERY. PLACE is the id of an element. QUERY has the sentence browser's view,
// and under `open` and `closed` the folds that are not as the page had them.

const SCROLL_PAUSE_MS = 150;
const openAtFirst = new Set([...document.querySelectorAll("details[open]")].map((fold) => fold.id));
const allFolds = () => [...document.querySelectorAll("details[id]")];
// `height` is how far the page was scrolled when `place` was last set.
let state = { place: "", view: {}, open: [], closed: [], height: 0 };

function parseAddress(address) {
  const [, place, query] = address.match(/^#?([^?]*)\??(.*)$/);
  const fields = new URLSearchParams(query);
  const { open, closed, ...view } = Object.fromEntries([...fields].filter(([, value]) => value));
  return { place, view, open: fields.getAll("open"), closed: fields.getAll("closed") };
}

function queryOf(fields) {
  const pairs = Object.entries(fields).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return new URLSearchParams(pairs.filter(([, value]) => value)).toString().replaceAll("%2F", "/");
}

// The history also keeps the exact height, so that Back returns to the very row of a long table.
function remember(how, place) {
  state = { ...state, place, height: scrollY };
  const query = queryOf({ ...state.view, open: state.open, closed: state.closed });
  try {
    history[how]({ height: scrollY }, "", `#${place}${query && "?"}${query}`);
  } catch {
    // MLflow's frame has no address to change.
  }
}

const isOpen = (fold) => state.open.includes(fold.id) || (openAtFirst.has(fold.id) && !state.closed.includes(fold.id));

function show(wanted) {
  state = { ...state, ...wanted };
  const line = state.place.match(/^line-(\d+)$/);
  if (form) state.view = showSentences(state.view, line ? Number(line[1]) : undefined);
  for (const fold of allFolds()) {
    fold.open = isOpen(fold);
    // A sentence's fold fills itself at this event. The browser's own would come after the page has been scrolled.
    if (fold.open) fold.dispatchEvent(new Event("toggle"));
  }
  fitTables();
}

// The focus goes along, so that Tab leads on from the place.
function moveTo(place) {
  const isMissingLine = place.startsWith("line-") && !document.getElementById(place);
  const target = document.getElementById(isMissingLine ? "sentences" : place);
  if (!target) return;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function showAddress() {
  show(parseAddress(location.hash));
  moveTo(state.place);
  if (history.state) scrollTo(0, history.state.height);
  state.height = scrollY;
}

// The last place that begins at or above the top of what the reader sees.
function rememberScrolling() {
  if (scrollY === state.height) return;
  const top = document.querySelector("nav").offsetHeight + 40;
  const places = [...document.querySelectorAll("section[id], section > details[id], article[id]")];
  const place = places.findLast((one) => one.getBoundingClientRect().top <= top) ?? places[0];
  remember("replaceState", place.id);
}

// A link without a view keeps the present one.
function follow(address) {
  const { place, view } = parseAddress(address);
  rememberScrolling();
  show(Object.keys(view).length ? { place, view } : { place });
  moveTo(place);
  remember("pushState", place);
}

// Links are followed here, because in MLflow's frame the browser does not follow them.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});

function rememberFold({ target: fold }) {
  if (!fold.isConnected || fold.open === isOpen(fold)) return; // `show` did this, and not the reader
  const changed = allFolds().filter((one) => one.open !== openAtFirst.has(one.id));
  state.open = changed.filter((one) => one.open).map((one) => one.id);
  state.closed = changed.filter((one) => !one.open).map((one) => one.id);
  fitTables();
  remember("replaceState", (fold.closest("article") ?? fold).id);
}

document.addEventListener("toggle", rememberFold, { capture: true }); // this event does not bubble

form?.addEventListener("submit", (event) => event.preventDefault());
form?.addEventListener("input", ({ target }) => {
  if (target.id === "go-to") return;
  show({ place: "sentences", view: viewAfterChangeOf(target, state.view) });
  remember("replaceState", "sentences");
});
document.getElementById("go-to")?.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.value) follow(`#line-${target.valueAsNumber}`);
});

let scrollTimer;
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScrolling, SCROLL_PAUSE_MS);
});

history.scrollRestoration = "manual";
addEventListener("popstate", showAddress);
showAddress();
