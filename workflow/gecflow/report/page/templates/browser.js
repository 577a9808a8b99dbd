// The sentence browser. A view has a value for each field of its form, and the number of a page.

const form = document.getElementById("filters");
const SENTENCES_PER_PAGE = 50;
const parsed = new Map();

// A set's data is parsed when it is first shown.
function dataOf(set) {
  if (!parsed.has(set)) {
    const data = JSON.parse(document.getElementById(`data-${set}`).textContent);
    const tags = Object.fromEntries(data.judges.map((judge) => [judge, tagsOf(data, judge)]));
    parsed.set(set, { ...data, tags });
  }
  return parsed.get(set);
}

const formValues = () => Object.fromEntries(new FormData(form));
const options = (values) => values.map((value) => new Option(value, value));

function systemOptions(systems) {
  return [...Map.groupBy(systems, (system) => system.experiment)].map(([label, members]) =>
    element("optgroup", members.map((system) => new Option(system.name, system.id)), { label }),
  );
}

// Sets the form to the view, and returns a notice of each value for which it had to take another.
function fillForm(view) {
  const notices = [];
  const choose = (select, lack, fallback = 0) => {
    const wanted = view[select.name];
    const found = [...select.options].findIndex((option) => option.value === wanted && !option.disabled);
    select.selectedIndex = found < 0 ? Math.min(fallback, select.length - 1) : found;
    const instead = select.length ? `, so “${select.selectedOptions[0].text}” is shown` : "";
    if (wanted && found < 0) notices.push(`${lack} “${wanted}”${instead}.`);
  };
  choose(form.set, "This report has no set");
  const set = form.set.value;
  const data = dataOf(set);
  for (const [place, select] of [form.left, form.right].entries()) {
    select.replaceChildren(...systemOptions(data.systems));
    choose(select, `${set} has no system`, place);
  }
  form.judge.replaceChildren(...options(data.judges));
  choose(form.judge, `${set} is not judged by`);
  const judge = form.judge.value;
  for (const option of form.show.options) option.disabled = !judge && option.value.includes("-");
  choose(form.show, `${set} has no filter`, data.systems.length > 1 ? 0 : 1);
  form.tag.replaceChildren(new Option("any tag", ""), ...options(data.tags[judge] ?? []));
  choose(form.tag, `${judge || set} has no tag`);
  form.search.value = view.search ?? "";
  for (const select of [form.judge, form.tag]) select.parentElement.hidden = !judge;
  return notices;
}

// Each tag shows how many of the sentences have it. One that none has cannot be chosen.
function countTags(sentences) {
  const tags = sentences.flatMap(({ found }) => [...new Set(found.map((edit) => edit[3]))]);
  const byTag = Map.groupBy(tags, (tag) => tag);
  for (const option of [...form.tag.options].slice(1)) {
    option.text = `${option.value} (${byTag.get(option.value)?.length ?? 0})`;
    option.disabled = !byTag.has(option.value) && !option.selected;
  }
}

// Fills the form, and returns what it then asks for.
function selection(view) {
  const notices = fillForm(view);
  const shown = formValues();
  const data = dataOf(shown.set);
  const systems = [shown.left, shown.right].map((id) => data.systems.find((system) => system.id === id));
  const sentences = answers(data, systems, shown);
  countTags(sentences);
  return { notices, shown, data, systems, sentences: shown.tag ? withTag(sentences, shown.tag) : sentences };
}

function drawPages(sentences, page, query) {
  const last = Math.ceil(sentences.length / SENTENCES_PER_PAGE);
  const link = (text, number) => element("a", [text], { href: `#count?${query}&page=${number}` });
  const parts = [page > 1 ? link("Previous", page - 1) : "", ` Page ${page} of ${last} `];
  parts.push(page < last ? link("Next", page + 1) : "");
  document.getElementById("pages").replaceChildren(...(last > 1 ? parts : []));
}

function drawSystems(systems) {
  const terms = systems.map((system) => {
    const facts = [system.setting, ...system.signatures].map((fact) => element("dd", [fact]));
    return element("div", [element("dt", [`${system.name} (${system.experiment})`]), ...facts]);
  });
  document.querySelector("#compared dl").replaceChildren(...terms);
}

// Draws the view's page, or else the page that holds the line of that number. Returns the view as it now stands.
function showSentences(view, lineNumber) {
  const { notices, shown, data, systems, sentences } = selection(view);
  const position = sentences.findIndex(({ line }) => line + 1 === lineNumber);
  if (position < 0 && lineNumber >= 1 && lineNumber <= data.sources.length) {
    const unfiltered = showSentences({ ...view, show: "all", tag: "", search: "" }, lineNumber);
    document.getElementById("notices").append(` The filters left out line ${lineNumber}, so all lines are shown.`);
    return unfiltered;
  }
  if (position < 0 && lineNumber !== undefined) notices.push(`${shown.set} has no line ${lineNumber}.`);
  const wanted = position < 0 ? parseInt(view.page) || 1 : Math.floor(position / SENTENCES_PER_PAGE) + 1;
  const page = Math.max(1, Math.min(wanted, Math.ceil(sentences.length / SENTENCES_PER_PAGE)));

  const query = queryOf(shown);
  const isAboutEdits = shown.tag || shown.show.includes("-");
  const articles = sentences
    .slice((page - 1) * SENTENCES_PER_PAGE, page * SENTENCES_PER_PAGE)
    .map((sentence) => drawSentence(data, sentence, isAboutEdits ? sentence.found : [], query));
  document.getElementById("list").replaceChildren(...articles);
  document.getElementById("count").textContent = `${sentences.length} of ${data.sources.length} sentences`;
  document.getElementById("notices").textContent = notices.join(" ");
  drawPages(sentences, page, query);
  drawSystems(systems);
  return { ...view, page: page > 1 ? page : "" };
}

// Another set may lack what was asked for. That stays in the view, and so returns with the first set.
function viewAfterChangeOf(field, view) {
  const { set, left, right } = formValues();
  return field === form.set ? { left, right, ...view, set, page: "" } : formValues();
}
