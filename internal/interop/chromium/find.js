/**
 * Finds a control that is shown: one whose words are just these, or else the first that holds them.
 * @param {"button" | "field"} kind
 * @param {string} words
 */
(kind, words) => {
  if (document.readyState !== "complete") return null;
  const selector = kind === "field" ? "input, select, textarea" : "a, button, summary";
  const shown = [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
  const names = (e) => [e.ariaLabel ?? "", ...(kind === "field" ? [...(e.labels ?? [])] : [e]).map((n) => n.innerText)]
    .flatMap((text) => [text.replace(/\s+/g, " ").trim(), text.trim().split("\n")[0]]);
  const inMainFirst = [...shown.filter((e) => e.closest("main")), ...shown];
  return inMainFirst.find((e) => names(e).includes(words)) ?? inMainFirst.find((e) => names(e).some((n) => n.includes(words))) ?? null;
}
