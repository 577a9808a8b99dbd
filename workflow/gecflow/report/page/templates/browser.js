// The sentence browser's filters. A view is their values, as URLSearchParams.

const form = document.getElementById("filters");
const SENTENCES_PER_PAGE = 50;
const parsed = new Map();
let shown = SENTENCES_PER_PAGE;

// A set's data is parsed when it is first shown.
function dataOf(set) {
  if (!parsed.has(set)) {
    const data = JSON.parse(document.getElementById(`data-${set}`).textContent);
    const tags = new Set(data.judgements.flat().flatMap(([, ...edits]) => edits.flat().map((edit) => edit[3])));
    parsed.set(set, { ...data, tags: [...tags].filter(Boolean).sort() });
  }
  return parsed.get(set);
}

const currentView = () => new URLSearchParams(form ? new FormData(form) : "");

// What the view leaves out, or names wrongly, gets its default.
function showView(view) {
  if (!form) return;
  const choose = (select, labels, fallback = 0) => {
    if (labels) select.replaceChildren(...labels.map((label) => new Option(label, label)));
    select.value = view.get(select.name);
    if (select.selectedIndex < 0) select.selectedIndex = Math.min(fallback, select.length - 1);
  };
  choose(form.set);
  const data = dataOf(form.set.value);
  const names = data.systems.map((system) => system.name);
  choose(form.left, names);
  choose(form.right, names, 1);
  choose(form.judge, data.judges);
  choose(form.show, null, names.length > 1 ? 0 : 1);
  choose(form.tag, ["any", ...data.tags]);
  for (const select of [form.judge, form.tag]) select.parentElement.hidden = !data.judges.length;
  for (const option of [...form.show.options].slice(2)) option.disabled = !data.judges.length;
  shown = SENTENCES_PER_PAGE;
  render();
}

function filterFor(data, systems) {
  const [judge, show, tag] = [form.judge.value, form.show.value, form.tag.value];
  const [which, question] = show.split("-");
  const [own, other] = which === "right" ? [systems[1], systems[0]] : systems;
  const count = (system, line, outcome) =>
    judgementOf(data, system, judge, line)[outcome].filter((edit) => tag === "any" || edit[3] === tag).length;
  const merit = (system, line) => count(system, line, "right") - count(system, line, "wrong");
  const hasTag = (line) =>
    tag === "any" || systems.some((system) => Object.keys(MARKS).some((outcome) => count(system, line, outcome)));

  if (question === "better") return (line) => merit(own, line) > merit(other, line);
  if (question) return (line) => count(own, line, question) > 0;
  return (line) => hasTag(line) && (show === "all" || own.texts[line] !== other.texts[line]);
}

function render() {
  const data = dataOf(form.set.value);
  const systems = [form.left, form.right].map((select) => data.systems[select.selectedIndex]);
  const lines = [...data.sources.keys()].filter(filterFor(data, systems));
  document.getElementById("count").textContent = `${lines.length} of ${data.sources.length} sentences`;
  document.getElementById("more").hidden = lines.length <= shown;
  const articles = lines.slice(0, shown).map((line) => sentence(data, ...systems, form.judge.value, line));
  document.getElementById("list").replaceChildren(...articles);
}

document.getElementById("more")?.addEventListener("click", () => {
  shown += SENTENCES_PER_PAGE;
  render();
});
