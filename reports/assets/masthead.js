// The masthead stays in view, and long names make it taller. A link must scroll to just below it.

new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--masthead", `${target.offsetHeight}px`);
}).observe(document.querySelector(".masthead"));
