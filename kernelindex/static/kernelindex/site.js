// Copy buttons and keyboard shortcuts. Every page works without them.
"use strict";

for (const button of document.querySelectorAll("[data-copy], [data-copy-text]")) {
  const label = button.textContent;
  // Browsers give the clipboard only to https and localhost.
  button.hidden = !navigator.clipboard;
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    const text = button.dataset.copyText ?? document.getElementById(button.dataset.copy).textContent;
    button.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Could not copy");
    setTimeout(() => (button.textContent = label), 1500);
  });
}

for (const box of document.querySelectorAll("[data-tick-all]")) {
  box.hidden = false;
  box.addEventListener("change", () => {
    for (const other of document.getElementsByName(box.dataset.tickAll)) other.checked = box.checked;
  });
}

// A form's buttons keep the ticked runs. With this, so do its page's links to other lists of runs.
document.querySelector("[data-ticks]")?.closest("main").addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link?.pathname || link.origin !== location.origin) return;
  if (link.pathname !== location.pathname && !/^\/(search|records|operations\/[^/]+)$/.test(link.pathname)) return;
  const address = new URL(link.href);
  address.searchParams.delete("run");
  for (const box of document.querySelectorAll("[name=run]:checked")) address.searchParams.append("run", box.value);
  link.href = address;
});

for (const input of document.querySelectorAll("[data-max-bytes]")) {
  input.addEventListener("change", () => {
    const limit = Number(input.dataset.maxBytes);
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(size > limit ? `An upload may be at most ${limit / 2 ** 20} MB in all.` : "");
    input.reportValidity();
  });
}

// A double click sends a form once.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if ((event.submitter?.formMethod || event.target.method) !== "post") return;
  if (event.timeStamp - sentAt < 1000) event.preventDefault();
  else sentAt = event.timeStamp;
});

// Or the missing text would be typed into the page, where letters are shortcuts.
document.querySelector("textarea[aria-invalid=true], input[type=text][aria-invalid=true]")?.focus();

const message = document.querySelector("textarea[name=message]");

for (const reason of document.querySelectorAll("[data-needs-message]")) {
  reason.addEventListener("click", () => message.focus());
}

for (const summary of document.querySelectorAll("summary[data-key]")) {
  const panel = summary.parentElement;
  summary.addEventListener("click", (event) => {
    if (panel.open) return;
    event.preventDefault();
    panel.open = true;
    panel.querySelector("[name=notice]")?.focus();
  });
}

// A key only chooses: a letter an action, and a digit its reason. Enter then presses the chosen button, as it would
// anywhere. Keys that make no such choice are the start of a sentence, however slowly they come.
const hint = Object.assign(document.createElement("span"), { className: "help", role: "status" });
const reasonFor = (key, within = document) => within.querySelector(`[data-reason="${CSS.escape(key)}"]`);
const controlFor = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
let typed = "";
let takeBack = () => {};

function forgetKeys() {
  typed = "";
  takeBack = () => {};
  hint.remove();
}

function callOff() {
  takeBack();
  forgetKeys();
}

function choiceIn(keys) {
  const digits = [...keys].filter((key) => /\d/.test(key));
  const others = [...keys].filter((key) => !/\d/.test(key));
  if (digits.length > 1 || others.length > 1) return null;
  const control = others.length ? controlFor(others[0]) : null;
  if (others.length && !control) return null;
  const panel = control ? control.closest("details[name=offer]") : document.querySelector("details[name=offer][open]");
  if (!digits.length) return { control, reason: null };
  const reason = (panel && reasonFor(digits[0], panel)) ?? (control ? null : reasonFor(digits[0]));
  return reason && { control, reason };
}

function choose({ control, reason }) {
  const checked = document.querySelector("[data-reason]:checked");
  const opened = document.querySelector("details[name=offer][open]");
  const focused = document.activeElement;
  const panel = (control ?? reason).closest("details[name=offer]");
  takeBack = () => {
    if (reason) reason.checked = false;
    if (checked) checked.checked = true;
    if (panel) panel.open = false;
    if (opened) opened.open = true;
    document.activeElement.blur();
    focused.focus();
  };
  if (panel) panel.open = true;
  // A reason that was clicked under another action carries over, where this one has it too.
  const chosen = reason ?? (panel && checked && reasonFor(checked.dataset.reason, panel));
  if (chosen) chosen.checked = true;
  (control ?? reason).focus();
  hint.textContent = control ? " Enter confirms, and Esc calls it off." : " Now choose the action.";
  if (control?.matches("summary")) control.append(hint);
  else (control ?? reason.parentElement).after(hint);
}

document.addEventListener("click", forgetKeys);
document.addEventListener("keydown", (event) => {
  if (!document.querySelector("[data-key], [data-reason]")) return;
  // A held key must not decide the next case too.
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Escape" || event.key === "Backspace") return callOff();
  if (event.key === "Enter" || event.key === "Tab") return forgetKeys();
  if (event.key.length > 1 || (event.key === " " && !typed)) return;
  event.preventDefault();
  const keys = typed + event.key;
  const choice = choiceIn(keys);
  callOff();
  if (choice) {
    typed = keys;
    choose(choice);
  } else if (message) {
    message.closest("details")?.setAttribute("open", "");
    message.focus();
    message.value += keys;
  } else {
    typed = keys; // no later key of this sentence chooses anything
  }
});
