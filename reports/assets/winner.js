"use strict";
// What `rigwatch choose` picks under error costs. This follows selection/design.py and selection/rules.py
// step by step, over the points that reports/explorer.py prepares.

const TIE = 1e-12;

// What a miss and a false alarm weigh; together they weigh 1.
function weights(settings) {
  const miss = settings.cost_fn * settings.prevalence;
  const falseAlarm = settings.cost_fp * (1 - settings.prevalence);
  return { miss: miss / (miss + falseAlarm), falseAlarm: falseAlarm / (miss + falseAlarm) };
}

function affordable(data, points, budget) {
  return points.filter((point) => budget === null || data.sets[point.set].cost <= budget);
}

function least(points, measure, slack = 0) {
  const lowest = points.reduce((low, point) => Math.min(low, measure(point)), Infinity);
  return points.filter((point) => measure(point) <= lowest + slack);
}

// Gives { point, passedOver }, or { refusal } with "nothing", "never" or "always".
function firstThatCanDecide(data, pool, settings) {
  const { miss, falseAlarm } = weights(settings);
  const expected = (point) =>
    (1 - point.tp / data.positives) * miss + (point.fp / data.negatives) * falseAlarm;
  let points = affordable(data, pool, settings.budget);
  let passedOver = null;
  while (points.length) {
    let best = least(points, expected, TIE);
    if (Math.min(miss, falseAlarm) <= expected(least(best, expected)[0]) + TIE) {
      return { refusal: miss <= falseAlarm ? "never" : "always", passedOver };
    }
    best = least(best, (point) => data.sets[point.set].cost);
    best = least(best, (point) => point.fp * data.positives - point.tp * data.negatives);
    const [point] = least(best, (point) => data.sets[point.set].size);
    if (point.decides) return { point, passedOver };
    passedOver ??= point;
    points = points.filter((other) => other.decides || other.set !== point.set || other.variant !== point.variant);
  }
  return { refusal: "nothing", passedOver };
}

// Also gives `picked`, the winner before unread sensors were dropped, and `unread` if some had to stay.
function winner(data, settings) {
  const first = firstThatCanDecide(data, data.points, settings);
  let point = first.point;
  while (point?.smaller) {
    const lean = firstThatCanDecide(data, data.smaller[point.smaller], settings);
    if (lean.refusal) return { ...first, point, picked: first.point, unread: true };
    point = lean.point;
  }
  return { ...first, point, picked: first.point };
}
