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
const chosenReason = () => document.querySelector("[data-reason]:checked");

for (const reason of document.querySelectorAll("[data-needs-message]")) {
  reason.addEventListener("click", () => message.focus());
}

function chooseReason(key) {
  const listed = `[data-reason="${CSS.escape(key)}"]`;
  const reason = document.querySelector(`details[open] ${listed}`) ?? document.querySelector(listed);
  reason?.closest("details")?.setAttribute("open", "");
  reason?.focus();
  reason?.click();
  return reason;
}

function press(control) {
  const panel = control.closest("details[name=offer]");
  if (panel) {
    // An action that needs a reason shows its reasons, until one of them is chosen.
    const reason = panel.querySelector(`[data-reason="${chosenReason()?.dataset.reason}"]`);
    panel.open = true;
    if (!reason) return panel.querySelector("summary").focus();
    reason.checked = true;
  }
  control.click();
  control.closest("details[open]:not([name=offer])")?.querySelector("[name=notice]")?.focus();
}

function typeIntoMessage(text) {
  message.closest("details")?.setAttribute("open", "");
  message.focus();
  message.value += text;
}

// Beside a message, a letter is a shortcut only if no other follows it at once. Otherwise it starts a sentence.
let waiting = null;
document.addEventListener("keydown", (event) => {
  // A held key must not decide the next case too.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Escape" && chosenReason()) chosenReason().checked = false;
  if (event.key.length > 1) return;
  if (waiting) {
    const { key, timer, control } = waiting;
    clearTimeout(timer);
    waiting = null;
    const opensReasons = /\d/.test(event.key) && control.closest("details[name=offer]");
    if (!opensReasons) return typeIntoMessage(key);
    opensReasons.open = true;
  }
  if (chooseReason(event.key)) return event.preventDefault();
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (control && !(control.value === "approve" && chosenReason())) {
    event.preventDefault();
    if (!message || control.matches("summary")) return press(control);
    const timer = setTimeout(() => ((waiting = null), press(control)), 400);
    waiting = { key: event.key, timer, control };
  } else if (message && document.querySelector("[data-reason]") && /\p{L}/u.test(event.key)) {
    typeIntoMessage("");
  }
});
