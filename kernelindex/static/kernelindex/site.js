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

// Or the missing text would be typed into the page, where letters are shortcuts.
document.querySelector("textarea[aria-invalid=true], input[type=text][aria-invalid=true]")?.focus();

document.addEventListener("keydown", (event) => {
  // A held key must not decide the next case too.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (control) {
    event.preventDefault();
    control.click();
    control.closest("details[open]")?.querySelector("textarea")?.focus();
  }
});
