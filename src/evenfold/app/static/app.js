"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const busy = document.getElementById("busy");
const isBusy = () => document.body.classList.contains("busy");
const GONE = "The app is not answering. Start it again, and open the new address that it prints.";

// Say that a form is being worked on, and do not send it twice.
document.addEventListener("submit", (event) => {
  if (isBusy()) return event.preventDefault();
  document.body.classList.add("busy");
  busy.textContent = event.target.dataset.busy ?? "";
});
function rest() {
  document.body.classList.remove("busy");
  busy.textContent = "";
}
addEventListener("pageshow", rest);
addEventListener("keydown", (event) => event.key === "Escape" && rest());

// The browser cannot point to an unanswered control that is folded away.
const unfold = (event) => event.target.closest("details")?.setAttribute("open", "");
document.addEventListener("invalid", unfold, true);

// A file is sent as soon as it is chosen, unless it would be refused after a long wait.
for (const input of all("input[type=file]")) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    const most = Number(input.dataset.most);
    const alert = input.form.querySelector("[role=alert]");
    alert.hidden = !file || file.size <= most;
    if (!alert.hidden) {
      const [size, limit] = [file.size, most].map((bytes) => bytes.toLocaleString("en"));
      alert.textContent = `The file has ${size} bytes; the limit is ${limit}.`;
      input.value = "";
    } else if (file) {
      input.form.requestSubmit();
    }
  });
}

// A file that misses its box would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target.type === "file" || event.preventDefault());
}

// Choosing a column fetches the controls for its values. The old ones must not be sent meanwhile.
for (const select of all("select[data-fills]")) {
  select.addEventListener("change", async () => {
    const column = select.value;
    const place = document.getElementById(select.dataset.fills);
    all("input, select", place).forEach((control) => (control.disabled = true));
    try {
      const response = await fetch(`${select.dataset.from}?${new URLSearchParams({ column })}`);
      const controls = await response.text();
      if (response.ok && select.value === column) place.innerHTML = controls;
    } catch {
      busy.textContent = GONE;
    }
  });
}

// A design needs its column, and a column that has a role is not offered as a predictor.
const question = document.getElementById("question");
if (question) {
  const settleRoles = () => {
    const { follow_up, design } = question.elements;
    const roles = ["target", "patient", "score", design.value];
    if (follow_up.value) roles.push("time", "entry");
    for (const role of ["time", "site", "period"]) {
      question.elements[role].required = roles.includes(role);
    }
    const taken = all("select", question).filter((select) => roles.includes(select.name));
    for (const item of all("[data-column]")) {
      item.hidden = taken.some((select) => select.value === item.dataset.column);
    }
  };
  question.addEventListener("change", settleRoles);
  addEventListener("pageshow", settleRoles);
  for (const button of all("[data-tick]")) {
    button.addEventListener("click", () => {
      const ticked = Boolean(button.dataset.tick);
      const which = ticked ? ":not([data-screened])" : "";
      all(`[data-column]${which} input`).forEach((box) => (box.checked = ticked));
    });
  }
}

const run = document.getElementById("run");
async function watch() {
  const [stage, bar, left] = run.children;
  try {
    const news = await (await fetch(run.dataset.from)).json();
    if (!news.running && !isBusy()) return location.reload();
    if (news.running) {
      if (stage.textContent !== news.stage) stage.textContent = news.stage;
      if (news.done < news.total) Object.assign(bar, { max: news.total, value: news.done });
      else bar.removeAttribute("value");
      left.textContent = news.left;
    }
  } catch {
    left.textContent = GONE;
  }
  setTimeout(watch, 700);
}
if (run) watch();
