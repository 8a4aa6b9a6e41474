// Suggests a label's values, and keeps the form in step with the URL.

const form = document.querySelector("form");
const suggestions = document.getElementById("label-values");
// A range is given by its ends, or by its length.
const rivals = { from: ["last"], to: ["last"], last: ["from", "to"] };

let pending;

async function suggest(field, search) {
  pending?.abort();
  pending = new AbortController();
  const url = new URL(field.dataset.source, location.href);
  url.searchParams.set("search", search);
  const { signal } = pending;
  // With no suggestions, a value can still be typed.
  const values = await fetch(url, { signal }).then((response) => response.json()).catch(() => []);
  if (!signal.aborted) suggestions.replaceChildren(...values.map(({ value, label }) => new Option(label, value)));
}

form?.addEventListener("focusin", ({ target }) => {
  if (!target.dataset.source) return;
  suggestions.replaceChildren();
  suggest(target, "");
});

form?.addEventListener("input", ({ target }) => {
  // Quotes and operators are no part of a value.
  if (target.dataset.source) suggest(target, /^["=!]/.test(target.value) ? "" : target.value);
  for (const name of rivals[target.name] ?? []) {
    if (form.elements[name]) form.elements[name].value = "";
  }
});

// Blank fields stay out of the URL.
form?.addEventListener("formdata", ({ formData }) => {
  for (const name of new Set(formData.keys())) {
    if (formData.getAll(name).every((value) => value === "")) formData.delete(name);
  }
});

// Back may bring a page with the fields as they were left, not as its figures use them.
addEventListener("pageshow", ({ persisted }) => persisted && form?.reset());
