import fc from "fast-check";
import { expect, test } from "vitest";
import { camelCase, pascalCase, Scope, snakeCase } from "./names.js";

test.each([
  ["hitPoints", "HitPoints", "hitPoints", "hit_points"],
  ["hit-points", "HitPoints", "hitPoints", "hit_points"],
  ["maxHPBonus2", "MaxHpBonus2", "maxHpBonus2", "max_hp_bonus2"],
  ["__élan$", "Elan", "elan", "elan"],
  ["2nd", "Value2Nd", "value2Nd", "value_2_nd"],
  ["$", "Value", "value", "value"],
])("%s in each case", (name, ...expected) => {
  expect([pascalCase(name), camelCase(name), snakeCase(name)]).toEqual(expected);
});

test("any text gives an identifier that C++ does not reserve", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (name) => {
      for (const inCase of [pascalCase, camelCase, snakeCase])
        expect(inCase(name)).toMatch(/^[A-Za-z](_?[A-Za-z\d])*$/);
    }),
  );
});

test("a scope gives no name twice, and none that is reserved", () => {
  const scope = new Scope(["class"]);
  const claimed = ["class", "x", "x", "x2", "x"].map((name) => scope.claim(name));
  expect(claimed).toEqual(["class2", "x", "x2", "x22", "x3"]);
});
