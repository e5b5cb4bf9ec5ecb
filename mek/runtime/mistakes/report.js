const form = document.forms[0];
const items = [...document.querySelectorAll("li")];

// In the matrix, a wrong boundary counts twice: as a gold entity and a predicted one with no match.
function inCell({kind, gold, predicted}, cell) {
  const sides = kind === "wrong boundary" ? [[gold, "O"], ["O", predicted]] : [[gold, predicted]];
  return sides.some(([row, column]) => row === cell.gold && column === cell.predicted);
}

function show(isWanted) {
  for (const item of items) item.hidden = !isWanted(item);
  const count = items.filter(item => !item.hidden).length;
  document.querySelector("[role=status]").textContent = `Showing ${count} of ${items.length}.`;
}

form.oninput = () => {
  const {text, ...chosen} = Object.fromEntries(new FormData(form));
  show(item =>
    Object.entries(chosen).every(([name, value]) => !value || item.dataset[name] === value) &&
    item.lastChild.textContent.toLowerCase().includes(text.toLowerCase()));
};
form.onreset = () => show(() => true);
form.onsubmit = event => event.preventDefault();

for (const button of document.querySelectorAll("td button")) {
  button.onclick = () => {
    form.reset();
    show(item => inCell(item.dataset, button.dataset));
    form.scrollIntoView();
  };
}
form.oninput();
