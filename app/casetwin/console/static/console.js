// Every page works without this file. It adds shortcuts, and fetches parts of pages again.

const POLL_MS = 700;
const byId = (id) => document.getElementById(id);
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Shortcuts. A held key must not decide one review after another.
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("a, button, [type=radio]")) return target.click();
  target.focus();
  if (target.matches("input")) target.select();
});

// A form is sent once, however often its key is pressed.
on("submit", "form[method=post]", (form, event) => {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

on("input", "[data-filter]", (field) => {
  const wanted = field.value.trim().toLowerCase();
  for (const line of field.closest("section").querySelectorAll("[data-name]")) {
    line.hidden = !line.dataset.name.toLowerCase().includes(wanted);
  }
});

on("click", "[data-copy]", async (button) => {
  const source = byId(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // Over plain HTTP there is no clipboard, and the selection is left to copy.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
});

// Runs one request at a time, and one more at the end if the user has gone on meanwhile.
function latest(work) {
  let running = false;
  let again = false;
  return async (element) => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work(element);
      }
    } finally {
      running = false;
    }
  };
}

const showThreshold = latest(async (slider) => {
  const page = await fetchPage(`${new URL(slider.form.action).pathname}?${slider.name}=${slider.value}`);
  for (const id of slider.dataset.shows.split(" ")) {
    if (page.getElementById(id)) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  }
});
on("input", "[data-shows]", (slider) => {
  const policy = slider.closest("section").querySelector("form[method=post]")?.elements;
  if (policy) [policy.rule.value, policy.level.value] = ["min_confidence", slider.value];
  showThreshold(slider);
});

// 80% is a usual confidence, and a reckless error rate.
const USUAL_LEVELS = { min_confidence: 80, max_error_rate: 5, review_budget: 20 };
on("change", "select[name^=rule]", (rule) => {
  rule.form.elements[rule.name.replace("rule", "level")].value = USUAL_LEVELS[rule.value] ?? "";
});

const readAgain = latest(async () => {
  const sent = () => new URLSearchParams(new FormData(byId("reading")));
  const body = sent();
  const form = (await fetchPage(byId("reading").action, { method: "POST", body })).getElementById("reading");
  if (!form || byId("reading").ariaBusy) return;
  // What was typed while the file was being read must not be lost.
  if (String(body) !== String(sent())) return readAgain();
  const focused = document.activeElement.name;
  byId("reading").replaceWith(form);
  form.elements[focused]?.focus?.({ preventScroll: true });
  form.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
});
on("change", "[data-reread]", readAgain);

async function follow(bar) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // A server that is restarting will answer again.
  const page = await fetchPage(bar.dataset.poll).catch(() => null);
  const next = page?.querySelector("[data-poll]");
  if (page && !next) return location.reload();
  if (next) bar.replaceChildren(...next.childNodes);
  follow(bar);
}
document.querySelectorAll("[data-poll]").forEach(follow);

document.querySelectorAll("[data-load]").forEach(async (part) => {
  const page = await fetchPage(part.dataset.load);
  part.replaceWith(page.getElementById(part.id) ?? page.querySelector("main").lastElementChild);
});
