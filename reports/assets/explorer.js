// The explorer's controls and what it shows. Users' names reach the page as textContent only.

const rounded = (value, digits) => Number(value.toPrecision(digits));
const readable = (value) =>
  (value >= 1000 ? Math.round(value) : rounded(value, 3)).toLocaleString("en", { maximumFractionDigits: 20 });

// The values that each slider stops at. Any other can be typed.
function sliderStops(data) {
  const ladder = (from, to) => {
    const stops = [];
    for (let power = Math.floor(from); power <= to; power++) {
      stops.push(...[1, 1.5, 2, 3, 5, 7].map((step) => rounded(step * 10 ** power, 2)));
    }
    return stops;
  };
  const costs = [data.start.cost_fp, data.start.cost_fn].map(Math.log10);
  const errorCosts = ladder(Math.min(...costs) - 2, Math.max(...costs) + 2);
  const prices = new Set(data.points.map((point) => data.sets[point.set].cost));
  return {
    budget: [...[...prices].sort((a, b) => a - b), null],
    prevalence: [...ladder(-4, -1), 0.9],
    cost_fp: errorCosts,
    cost_fn: errorCosts,
  };
}

function complaint(name, input) {
  const value = input.valueAsNumber;
  if (name === "budget") {
    return input.validity.badInput || value < 0 ? "The budget must be 0 or more, or empty for no limit." : "";
  }
  if (name === "prevalence") {
    return value > 0 && value < 1 ? "" : "Prevalence must be above 0 and below 1. Write 5% as 0.05.";
  }
  return value > 0 ? "" : "Both error costs must be above 0.";
}

// Under rate limits the command names the design, so where none wins there is no command.
function commandFor(data, settings, point) {
  const start = data.command ?? (point && `${data.sets[point.set].command} --threshold ${point.exact}`);
  const given = ["budget", "cost_fp", "cost_fn", "prevalence"].filter((name) => settings[name] !== null);
  return start && [start, ...given.map((name) => `--${name.replace("_", "-")} ${settings[name]}`)].join(" ");
}

const isChosen = (data, point) => ["set", "variant", "threshold"].every((key) => point[key] === data.chosen?.[key]);

function brokenLimits(data, point) {
  const dear = data.budget && data.sets[point.set].cost > data.budget.most;
  const broken = [...(isChosen(data, point) ? data.chosen : point).breaks, ...(dear ? [data.budget.shown] : [])];
  return broken.length ? `It breaks what you ask for: ${broken.join("; ")}.` : "";
}

const REFUSALS = {
  nothing: ["No design", "Nothing within this budget gives a tree that does better than chance."],
  never: ["No monitor: never alarm", "At these costs, never alarming costs no more than any design in budget."],
  always: ["No monitor: always alarm", "At these costs, always alarming costs no more than any design in budget."],
};

function explanation(data, { point, picked, passedOver, unread, refusal }) {
  const name = (one) => data.sets[one.set].name;
  const chosen = point && isChosen(data, point);
  return [
    refusal && REFUSALS[refusal][1],
    refusal && data.command && "The command says so too, and changes nothing.",
    passedOver && `${name(passedOver)} was passed over at a threshold where its final tree cannot decide.`,
    picked !== point && `${name(picked)} won, but its final tree leaves sensors unread, so they are dropped.`,
    unread && "The final tree leaves a sensor unread, but the set without it does not validate.",
    chosen && "This is the chosen set and threshold. Go by its forecast and the advice above.",
    point && !chosen && point.set === data.chosen?.set && "These are the chosen sensors, but not the chosen detector.",
    point && !chosen && "Run the command for this design's forecast and advice.",
  ].filter(Boolean).join(" ");
}

function answerFor(data, settings, result) {
  const { point } = result;
  const misses = 1000 * settings.cost_fn * settings.prevalence;
  const falseAlarms = 1000 * settings.cost_fp * (1 - settings.prevalence);
  const money = (value) => data.currency.join(readable(value)); // it holds what goes before and after
  const answer = {
    note: explanation(data, result),
    command: commandFor(data, settings, point),
    slope: readable(falseAlarms / misses),
    without: money(Math.min(misses, falseAlarms)),
  };
  if (!point) return { ...answer, name: REFUSALS[result.refusal][0] };
  const [tpr, fpr] = [point.tp / data.positives, point.fp / data.negatives];
  return {
    ...answer,
    name: data.sets[point.set].name,
    price: data.sets[point.set].price,
    ...point.shown,
    forecast: isChosen(data, point) ? data.chosen.forecast : "not made yet",
    breaks: brokenLimits(data, point),
    errors: money((1 - tpr) * misses + fpr * falseAlarms),
  };
}

// The upper hull of these points, corner to corner, as [FPR, TPR].
function hullOf(data, points) {
  const rates = points.map((point) => [point.fp / data.negatives, point.tp / data.positives]);
  const hull = [[0, 0]];
  for (const [x, y] of [...rates.sort((a, b) => a[0] - b[0] || a[1] - b[1]), [1, 1]]) {
    while (hull.length > 1) {
      const [[x0, y0], [x1, y1]] = hull.slice(-2);
      if ((x1 - x0) * (y - y0) < (y1 - y0) * (x - x0)) break;
      hull.pop();
    }
    hull.push([x, y]);
  }
  return hull;
}

function drawPlane(svg, data, settings, result) {
  const lines = { unlimited: hullOf(data, data.points), hull: [], iso: [], winner: [] };
  if (result) {
    const { point, refusal } = result;
    const { miss, falseAlarm } = weights(settings);
    const corner = refusal === "always" || (refusal === "nothing" && miss > falseAlarm) ? [1, 1] : [0, 0];
    const [x, y] = point ? [point.fp / data.negatives, point.tp / data.positives] : corner;
    lines.hull = hullOf(data, affordable(data, data.points, settings.budget));
    lines.iso = [-2, 2].map((way) => [x + way * miss, y + way * falseAlarm]);
    lines.winner = [[x, y], [x, y]];
  }
  for (const [name, line] of Object.entries(lines)) {
    const points = line.map(([x, y]) => `${100 * x},${100 - 100 * y}`).join(" ");
    svg.querySelector(`polyline.${name}`).setAttribute("points", points.includes("NaN") ? "" : points);
  }
}

// A box that takes any number steps by 1, which no share survives. So the arrow keys follow the slider.
function stepByStops(event, stops) {
  const box = event.target;
  const next = {
    ArrowUp: () => stops.find((stop) => !(stop <= box.valueAsNumber)),
    ArrowDown: () => stops.findLast((stop) => !(stop >= box.valueAsNumber)),
  }[event.key];
  if (!next) return;
  event.preventDefault();
  box.value = next() ?? box.value;
  box.dispatchEvent(new Event("input"));
}

function setUpExplorer(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const stops = sliderStops(data);
  const controls = [...section.querySelectorAll(".control")].map((control) => {
    const [box, slider] = control.querySelectorAll("input");
    return { name: control.dataset.setting, box, slider };
  });
  const copy = section.querySelector(".fix button");

  function update() {
    const settings = {};
    let problem = "";
    for (const { name, box, slider } of controls) {
      settings[name] = box.value === "" ? null : box.valueAsNumber;
      const reached = stops[name].findLastIndex((stop) => (stop ?? Infinity) <= (settings[name] ?? Infinity));
      slider.value = Math.max(reached, 0);
      slider.setAttribute("aria-valuetext", box.value || box.placeholder);
      box.setAttribute("aria-invalid", complaint(name, box) !== "");
      problem ||= complaint(name, box);
    }
    const result = problem ? null : winner(data, settings);
    const answer = result ? answerFor(data, settings, result) : { name: "Check the values", note: problem };
    for (const place of section.querySelectorAll("[data-show]")) {
      place.textContent = answer[place.dataset.show] ?? "";
    }
    Object.assign(copy, { disabled: !answer.command, textContent: "Copy" });
    drawPlane(section.querySelector(".plane"), data, settings, result);
  }

  for (const { name, box, slider } of controls) {
    slider.max = stops[name].length - 1;
    box.value = data.start[name] ?? "";
    box.addEventListener("input", update);
    if (name === "prevalence") box.addEventListener("keydown", (event) => stepByStops(event, stops[name]));
    slider.addEventListener("input", () => {
      box.value = stops[name][slider.valueAsNumber] ?? "";
      update();
    });
  }
  copy.addEventListener("click", async () => {
    const command = section.querySelector(".fix code");
    getSelection().selectAllChildren(command); // so that Ctrl+C works where the clipboard is closed to pages
    const copied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
    copy.textContent = copied ? "Copied" : "Press Ctrl+C";
  });
  update();
  section.querySelector(".panel").hidden = false;
}

document.querySelectorAll(".explorer").forEach(setUpExplorer);
