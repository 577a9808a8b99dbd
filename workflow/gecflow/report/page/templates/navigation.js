// The address is #PLACE?VIEW. Links are followed here, because in MLflow's frame the browser does not follow them.

function split(address) {
  const [place, view] = address.slice(1).split("?");
  return [place, new URLSearchParams(view)];
}

function remember(how, place) {
  try {
    history[how](null, "", `#${place}?${currentView()}`);
  } catch {
    // A sandboxed frame has no address to change.
  }
}

function showAddress() {
  const [place, view] = split(location.hash);
  showView(view);
  document.getElementById(place)?.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const [place, view] = split(link.getAttribute("href"));
  if (view.size) showView(view);
  remember("pushState", place);
  document.getElementById(place)?.scrollIntoView();
});

form?.addEventListener("change", () => {
  showView(currentView());
  remember("replaceState", "sentences");
});

addEventListener("popstate", showAddress);
showAddress();
