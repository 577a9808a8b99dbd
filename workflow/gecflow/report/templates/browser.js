// Corpus text enters the page only as text nodes.
const sets = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const PAGE = 50;
let shown = PAGE;

function element(tag, children, className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function fill(select, labels) {
  select.replaceChildren(...labels.map((label) => new Option(label, label)));
}

// An edit is [start, end, replacement, tag].
const editsOf = (data, system, line) => data.outputs[line][system.chosen[line]];

function side(data, system, line) {
  const words = data.sources[line].split(" ");
  const parts = [];
  const notes = [];
  let position = 0;
  editsOf(data, system, line).forEach(([start, end, replacement, tag], index) => {
    const old = words.slice(start, end).join(" ");
    parts.push(words.slice(position, start).join(" "), " ", element("del", [old]), element("ins", [replacement]), " ");
    position = end;
    const example = system.examples ? `; example: ${system.examples[line][index] ?? "none supports it"}` : "";
    notes.push(`${tag}: ${old || "∅"} → ${replacement || "∅"}${example}`);
  });
  parts.push(words.slice(position).join(" "));
  notes.push(...(system.alternatives?.[line] ?? []).map((text, rank) => `Alternative ${rank + 2}: ${text}`));
  return element("div", [...parts, element("ul", notes.map((note) => element("li", [note])))]);
}

function render() {
  const data = sets[form.set.value];
  const pair = [form.left, form.right].map((select) => data.systems[select.selectedIndex]);
  const hasTag = (line) => pair.some((system) => editsOf(data, system, line).some((edit) => edit[3] === form.tag.value));
  const lines = [...data.sources.keys()]
    .filter((line) => !form.differing.checked || pair[0].chosen[line] !== pair[1].chosen[line])
    .filter((line) => form.tag.selectedIndex === 0 || hasTag(line));
  document.getElementById("count").textContent = `${lines.length} of ${data.sources.length} sentences`;
  document.getElementById("more").hidden = lines.length <= shown;
  document.getElementById("list").replaceChildren(
    ...lines.slice(0, shown).map((line) => {
      const reference = data.references.length ? `. First reference: ${data.references[0][line]}` : "";
      const heading = element("div", [`Line ${line + 1}${reference}`], "note");
      return element("article", [heading, ...pair.map((system) => side(data, system, line))]);
    }),
  );
}

function chooseSet() {
  const data = sets[form.set.value];
  const names = data.systems.map((system) => system.name);
  fill(form.left, names);
  fill(form.right, names);
  form.right.selectedIndex = Math.min(1, names.length - 1);
  fill(form.tag, ["any", ...[...new Set(data.outputs.flat(2).map((edit) => edit[3]))].sort()]);
}

form.addEventListener("change", (event) => {
  if (event.target === form.set) chooseSet();
  shown = PAGE;
  render();
});
document.getElementById("more").addEventListener("click", () => {
  shown += PAGE;
  render();
});
fill(form.set, Object.keys(sets));
document.getElementById("sentences").hidden = !form.set.value;
if (form.set.value) {
  chooseSet();
  render();
}
