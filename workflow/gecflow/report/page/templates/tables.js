// Tables: fitting them to the window, and their LaTeX and CSV.

// A table that is wider than the window gets smaller type, and if that is not enough each row becomes a card.
function fitTables() {
  const frames = [...document.querySelectorAll(".frame")].filter((frame) => frame.checkVisibility());
  for (const frame of frames) frame.classList.remove("tight", "cards");
  for (const remedy of ["tight", "cards"]) {
    const tooWide = frames.filter((frame) => frame.scrollWidth > frame.clientWidth);
    for (const frame of tooWide) frame.classList.add(remedy);
  }
}

addEventListener("resize", fitTables);

const exported = document.getElementById("exported");

for (const button of document.querySelectorAll("button[data-file]")) {
  button.addEventListener("click", () => {
    const { file, text } = button.dataset;
    const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
    Object.assign(exported.querySelector("a"), { href, download: file, textContent: `Save as ${file}` });
    exported.querySelector("textarea").value = text;
    exported.showModal();
  });
}

document.getElementById("copy").addEventListener("click", () => {
  exported.querySelector("textarea").select();
  document.execCommand("copy"); // MLflow's frame denies navigator.clipboard
  exported.close();
});

document.getElementById("close").addEventListener("click", () => exported.close());
