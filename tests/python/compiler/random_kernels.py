"""Makes a plain kernel from a seed. Each is valid C with no undefined behaviour, on valid inputs.

A kernel goes through rows, and does a few phases on each. A phase is one of the loops that people
write, or a loop of random statements, and either is filled in with random expressions.
"""

import contextlib
import random
import textwrap

HELPERS = """
#include <tgmath.h>
typedef struct { T_acc low, high; int64_t at[2]; } span;
static inline T_acc larger(T_acc p, T_acc q) { return p > q ? p : q; }
static inline T_acc clamp(T_acc v, T_acc low, T_acc high) {
  if (v < low) return low;
  if (v > high) return high;
  return v;
}
static inline void order(T_acc *p, T_acc *q) {
  if (*q < *p) { const T_acc kept = *p; *p = *q; *q = kept; }
}
static inline span around(T_acc v, int64_t i, int64_t n) {
  span made = {v - 1, v + 0.5f, {i > 0 ? i - 1 : 0, i + 1 < n ? i + 1 : i}};
  return made;
}
static inline T_acc or_zero(const T *p, int64_t i, int64_t n) {
  if (i < 0 || i >= n) return 0;
  return opw_load(p + i);
}
static inline uint32_t mix(uint32_t v) {
  v ^= v >> 15;
  v *= 2654435761u;
  return v ^ v << 7;
}
static inline uint32_t bits_of(float v) {
  union { float real; uint32_t bits; } both = {v};
  return v == v ? both.bits : 1;
}
static const T_acc table[8] = {-1, -0.5f, -0.25f, 0, 0.25f, 0.5f, 1, 1.5f};
"""

MAXIMA = [
    "{m} = fmax({m}, {v});",
    "{m} = fmin({v}, {m});",
    "if ({v} > {m}) {m} = {v};",
    "if ({v} >= {m}) {m} = {v};",
    "if ({v} < {m}) {m} = {v};",
    "{m} = {m} > {v} ? {m} : {v};",
    "{m} = {m} < {v} ? {m} : {v};",
    "{m} = {v} <= {m} ? {m} : {v};",
    "if (!({v} <= {m})) {m} = {v};",
    "if ({v} > {m} || {v} != {v}) {m} = {v};",
    "if ({v} > {m} || {m} != {m}) {m} = {v};",
    "{m} = larger({m}, {v});",
    "{m} = larger({v}, {m});",
]
FUNCTIONS = [
    "tanh({})",
    "sin({})",
    "cos({})",
    "erf({})",
    "atan({})",
    "exp(-fabs({}))",
    "expm1(-fabs({}))",
    "log1p(fabs({}))",
    "log(2 + fabs({}))",
    "pow(1 + fabs({}), (T_acc)0.75)",
    "(1 / (1 + exp(-{})))",
]


class Kernel:
    """`strict` has no sum and no libm, so it must give the very same bits on any data."""

    helpers = HELPERS

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.seed, self.name = seed, f"k{seed}"
        self.strict = rng.random() < 0.3
        self.libm = not self.strict and rng.random() < 0.35
        self.grad = rng.choices([None, "auto", "all"], [3, 7, 0.4])[0]
        self.other_type = rng.choice(["f32", "f32", "f32", "bf16", "f16"])
        self.direct = self.other_type == "f32" and rng.random() < 0.6
        self.sliced = rng.random() < 0.85
        self.strided = rng.random() < 0.12
        self.in_place = not self.strided and rng.random() < 0.2
        self.summed = not self.strict and rng.random() < 0.15
        self.lines, self.count, self.depth, self.nested = [], 0, 1, 0
        self.reals, self.variables, self.indices, self.words = [], [], [], []
        self.readable, self.scratch = ["x", "x", "w"], []
        self.text = self.write()

    def definition(self):
        lines = [
            "types:",
            f"  T: [f64, {self.other_type}]",
            "inputs:",
            f"  x: {'strided ' * self.strided}T[R, N]",
            "  w: T[N]",
            "  z: T[N, N]",
            "  b: T[R]?",
            "  at: i32[R, N] in 0..N",
            "  n: i64[R] in 0..N + 1",
            "  q: u8[R, N]",
            "attrs:",
            "  k: int",
            "  mode: int",
            "  alpha: float",
            "require: [N > 0, k >= 0]",
            "outputs:",
            "  y: T[R, N]",
            "  s: T[R]",
            "  h: i32[R]",
            *["  u: sum T[N]"] * self.summed,
            *["in_place: [allow x -> y]"] * self.in_place,
            *["parallel: R"] * self.sliced,
            *[f"grad: {self.grad}"] * bool(self.grad),
        ]
        return f"  {self.name}:\n" + "".join(f"    {line}\n" for line in lines)

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        """A choice that is a function is called."""
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def say(self, text):
        self.lines.append("  " * self.depth + text)

    @contextlib.contextmanager
    def block(self, head, tail="}"):
        known = [list(names) for names in (self.reals, self.variables, self.indices, self.words)]
        self.say(f"{head} {{")
        self.depth += 1
        yield
        self.depth -= 1
        self.say(tail)
        self.reals, self.variables, self.indices, self.words = known

    # Expressions. An index is always from 0 to N - 1.

    def index(self):
        if not self.indices:
            return self.pick("0", "N - 1", "N / 2", "at[0]", "r % N", "a->k % N")
        i = self.indices[-1] if self.chance(0.7) else self.pick(*self.indices)
        if self.chance(0.75):
            return i
        return self.pick(
            f"N - 1 - {i}",
            f"at[{i}]",
            f"at[{i}]",
            f"{i} / 2",
            f"({i} + a->k) % N",
            f"({i} > 0 ? {i} - 1 : 0)",
            f"({i} & ~1)",
            f"around(0, {i}, N).at[1]",
            "0",
            "a->k % N",
        )

    def load(self, array=None, index=None):
        array, index = array or self.pick(*self.readable), index or self.index()
        if array == "x" and self.strided:
            index = f"(int64_t)({index}) * a->x_stride[1]"
        if self.direct or array in self.scratch:
            return f"{array}[{index}]"
        return f"opw_load({array} + ({index}))"

    def store(self, array, index, value, adds=False):
        if self.direct or array in self.scratch or array == "a->u":
            self.say(f"{array}[{index}] {'+' * adds}= {value};")
        else:
            old = f"{self.load(array, index)} + " * adds
            self.say(f"opw_store({array} + ({index}), {old}{value});")

    def guarded_load(self):
        i, gap = self.index(), self.pick("1", "2", "5", "a->k")
        return self.pick(
            f"(({i}) >= {gap} ? {self.load(index=f'({i}) - {gap}')} : 0)",
            f"(({i}) + {gap} < N ? {self.load(index=f'({i}) + {gap}')} : 1)",
            f"or_zero(w, (int64_t)({i}) - {gap}, N)",
            "(a->b ? opw_load(a->b + r) : 0.5f)",
        )

    def word(self, depth=2):
        """A uint32_t."""
        if not depth or self.chance(0.25):
            leaf = self.pick(f"q[{self.index()}]", self.index, "r", "a->k", "40000u", *self.words)
            return f"(uint32_t)({leaf})"
        p, q = self.word(depth - 1), self.word(depth - 1)
        return self.pick(
            f"({p} {self.pick(*'+-*^|&')} {q})",
            f"mix({p})",
            f"({p} >> ({q} & 7))",
            f"({p} << {self.pick(1, 9, 31)})",
            f"({p} {self.pick(*'/%')} {self.pick(2, 3, 16)})",
            f"({q} ? {p} {self.pick(*'/%')} {q} : 3u)",
            f"(uint32_t)({self.pick('uint8_t', 'int8_t', 'int16_t', 'uint16_t')})({p} * 77)",
            f"(uint32_t)(({p} * 0x9e3779b97f4a7c15ul + {q}) >> 40)",
            f"(uint32_t)((int)({p} & 63) - 30) / 4",
            f"(uint32_t)(((int)({p} & 63) - 30) {self.pick('/ 4', '% 5', '>> 1')})",
            lambda: f"({self.test(0)} ? {p} : ~{q})",
            lambda: f"(uint32_t)({self.test(0)})",
        ).join("()")

    def test(self, depth=1):
        if depth and self.chance(0.25):
            return f"{self.pick('', '!')}({self.test(0)} {self.pick('&&', '||')} {self.test(0)})"
        order = self.pick("<", ">", "<=", ">=")
        return self.pick(
            lambda: f"{self.load()} {order} {self.pick('0', '0.25f', self.leaf)}",
            lambda: f"{self.real(1)} {order} 0.375f",
            lambda: (
                f"(int64_t)({self.index()}) {order} {self.pick('2', 'a->k', 'a->n[r]', 'N - 3')}"
            ),
            lambda: f"q[{self.index()}] {self.pick('> 100', '% 3 == 0', '!= 0')}",
            lambda: f"({self.word(1)} & 2) != 0",
            lambda: self.pick("a->mode == 1", "r % 2 == 0", f"__builtin_isnan({self.load()})"),
        )

    def leaf(self):
        if self.reals and self.chance(0.35):
            return self.pick(*self.reals)
        if self.chance(0.75):
            return self.load()
        return self.pick(
            "(T_acc)0.5",
            "(T_acc)-2",
            "(T_acc)a->alpha",
            self.guarded_load,
            self.guarded_load,
            lambda: f"opw_load(a->z + ({self.index()}) * N + ({self.index()}))",
            lambda: f"table[{self.word(1)} & 7]",
            lambda: f"(T_acc)((int)({self.word()} % 9) - 4) / 4",
            lambda: f"(T_acc)((q[({self.index()}) / 2] >> ({self.index()}) % 2 * 4 & 15) - 8) / 8",
        )

    def real(self, depth=2):
        if not depth or self.chance(0.2):
            return self.leaf()
        p, q = self.real(depth - 1), self.real(depth - 1)
        if self.libm and self.chance(0.3):
            return self.pick(*FUNCTIONS).format(f"({p})")
        if self.chance(0.6):
            return f"({p} {self.pick(*'+-**')} {q})"
        return self.pick(
            lambda: f"({self.test(0)} ? {p} : {q})",
            f"(-{p})",
            f"fabs({p})",
            f"({self.pick('fmax', 'fmin')}({p}, {q}) + 0)",
            f"larger({p}, {q})",
            f"clamp({p}, -0.75f, 1.25f)",
            f"({p} / (1 + fabs({q})))",
            f"({q} > 0.5f ? {p} / {q} : 0)",
            f"({p} > 0.25f ? sqrt({p}) : {q})",
            f"(T_acc)({p} * 0.5 + {q})",
            f"(fabs({p}) < 100 ? (T_acc)(int)({p} * 0.7f + 0.1f) : {q})",
            f"({p} - floor({p} * 0.7f + 0.1f))",
            f"around({p}, 0, N).high",
        )

    def declare(self, value, constant=False):
        name = self.fresh("v")
        self.say(f"{'const ' * constant}T_acc {name} = {value};")
        self.reals.append(name)
        if not constant:
            self.variables.append(name)
        return name

    # Loops.

    @contextlib.contextmanager
    def loop(self, start=None, end=None):
        """Over all of 0..N, unless it is given a part."""
        i = self.fresh("i")
        start, end = start or "0", end or "N"
        forms = [f"for (int64_t {i} = {start}; {i} < {end}; {i}++)"] * 8 + [
            f"for (int {i} = {start}; {i} < {end}; ++{i})",
            f"for (int {i} = {start}; {i} <= (int)({end}) - 1; {i} += 1)",
            f"for (int64_t {i} = ({end}) - 1; {i} >= {start}; {i}--)",
            f"for (int64_t {i} = {end}; {i}-- > {start};)",
            f"for (int64_t {i} = {end}; --{i} >= {start};)",
            f"for (int64_t {i} = {start}; ({end}) > {i}; {i} = {i} + 1)",
        ]
        if end == "N":
            forms += [f"for (size_t {i} = {start}; {i} < (size_t)N; {i}++)", "while", "pointer"]
            forms += [f"for (size_t {i} = N; {i}-- > {start};)"]
        head = self.pick(*forms)
        if head == "while":
            self.say(f"int64_t {i}_next = {start};")
        shift = [0, 0, 0, 0, 3, 16][(self.seed + self.count) % 6] * (head == forms[0])
        if shift:  # so that it starts below zero
            low = f"{i}_low"
            head = f"for (int64_t {low} = ({start}) - {shift}; {low} < ({end}) - {shift}; {low}++)"
        with self.block(
            {
                "while": f"while ({i}_next < N)",
                "pointer": f"for (const uint8_t *{i}_at = q; {i}_at < q + N; {i}_at++)",
            }.get(head, head)
        ):
            if head == "while":
                self.say(f"const int64_t {i} = {i}_next++;")
            if shift:
                self.say(f"const int64_t {i} = {i}_low + {shift};")
            if head == "pointer":
                self.say(f"const int64_t {i} = {i}_at - q;")
                self.say(f"if ({i} < {start}) continue;")
            self.indices.append(f"(int64_t){i}" if "size_t" in head else i)
            self.nested += 1
            yield self.indices[-1]
            self.nested -= 1

    def some_rounds(self):
        bounds = [(None, None)] * 5 + [(None, "a->n[r]"), ("a->k", None), ("1", "N - 1")]
        if self.indices:
            i = self.indices[-1]
            bounds += [(None, f"{i} + 1"), (i, None), (None, f"at[{i}]")] * 2
            bounds += [(f"({i} > 2 ? {i} - 2 : 0)", f"({i} + 2 < N ? {i} + 2 : N)")] * 2
        return self.loop(*self.pick(*bounds))

    def writable(self):
        return self.pick(*[name for name in self.readable if name not in ("x", "w")] or [None])

    def statement(self, depth):
        kind = self.rng.choices(
            ["let", "set", "store", "if", "leave", "loop", "switch", "swap", "word"],
            [2, 4, 4, 2 * bool(depth), 1, 1.2 * bool(depth), 0.4 * bool(depth), 0.3, 0.6],
        )[0]
        if kind == "set" and self.variables:
            v = self.pick(*self.variables)
            sums = [f"{v} += {self.real()} / 4;", f"{v} -= {self.leaf()};"] * (not self.strict)
            self.say(
                self.pick(f"{v} = {v} / 2 + {self.real(1)} / 4;", f"{v} = {self.load()};", *sums)
            )
        elif kind == "store" and (array := self.writable()):
            adds = not self.strict and self.chance(0.35)
            self.store(array, self.index(), f"{self.real()} / 2", adds)
        elif kind == "if":
            with self.block(f"if ({self.test()})"):
                self.statements(depth - 1)
            if self.chance(0.4):
                with self.block("else"):
                    self.statements(depth - 1)
        elif kind == "leave":
            self.say(f"if ({self.test()}) {self.pick('continue', 'continue', 'break')};")
        elif kind == "loop" and self.nested < 2:
            with self.some_rounds():
                self.statements(depth - 1)
        elif kind == "switch":
            with self.block(f"switch ({self.pick('a->mode', f'q[{self.index()}] % 4')})"):
                for label in self.rng.sample(["case 0:", "case 1:", "case 3:", "default:"], 3):
                    with self.block(label, self.pick("} break;", "} break;", "}")):
                        self.statement(0)
        elif kind == "swap" and len(self.variables) > 1:
            self.say("order(&{}, &{});".format(*self.rng.sample(self.variables, 2)))
        elif kind == "word":
            self.say(f"hash {self.pick('+=', '^=', '|=', '= hash * 31 +')} {self.word()};")
        else:
            self.declare(self.real(), self.chance(0.6))

    def statements(self, depth):
        for _ in range(self.rng.randint(1, 3)):
            self.statement(depth)

    @contextlib.contextmanager
    def filling(self, array=None):
        """Gives an array that the caller must fill, and that can be read afterwards."""
        array = array or self.pick("y", "scratch")
        if array == "scratch":
            array = self.fresh("t")
            self.scratch.append(array)
        yield array
        self.readable += [array] * (2 if array not in self.readable else 0)

    # Phases.

    def mapping(self, array=None):
        with self.filling(array) as array, self.loop() as i:
            self.store(array, i, self.real(3))

    def anything(self):
        if not self.writable() or self.chance(0.3):
            self.mapping()
        for _ in range(self.rng.randint(0, 2)):
            self.declare(self.leaf())
        with self.some_rounds():
            self.statements(2)

    def total(self):
        kind = self.pick("T_acc", "T_acc", "double")
        name = self.fresh("sum")
        self.say(f"{kind} {name} = {self.pick('0', '0', '-0.0', self.leaf)};")
        with self.some_rounds():
            guard = f"if ({self.test()}) " * self.chance(0.3)
            self.say(f"{guard}{name} {self.pick('+=', '-=')} {self.real()};")
        self.declare(f"(T_acc){name} / {self.pick('16', '16', 'N')}", True)

    def extreme(self):
        m = self.fresh("m")
        step = self.pick(*MAXIMA)
        far = "INFINITY" if "fmin" in step or "{v} < " in step or "{m} < " in step else "-INFINITY"
        self.say(f"T_acc {m} = {self.pick(far, far, '0', self.load)};")
        argument = self.fresh("where") if step.startswith("if") and self.chance(0.3) else None
        if argument:
            self.say(f"int64_t {argument} = 0;")
        with self.loop() as i:
            v = self.declare(self.real(self.pick(0, 0, 1, 2)), True)
            if argument:
                step = step.replace("{m} = {v};", f"{{m}} = {{v}}, {argument} = {i};")
            self.say(step.format(m=m, v=v))
        self.declare(m + " + 0" * step.startswith("{m} = fm"), True)
        if argument:
            self.say(f"hash += (uint32_t){argument};")
            self.declare(self.load(index=argument), True)

    def integers(self):
        kind = self.pick("uint32_t", "uint64_t", "uint8_t", "int16_t", "int64_t", "bool")
        name = self.fresh("c")
        self.say(f"{kind} {name} = {self.pick(0, 1)};")
        with self.some_rounds():
            value = (
                f"({kind}){self.word()}"
                if self.grad or self.libm
                else self.pick(
                    f"({kind}){self.word()}", f"({kind})bits_of((float){self.load('x')})"
                )
            )
            self.say(
                self.pick(
                    f"{name} {self.pick('+=', '^=', '|=', '&=', '-=')} {value};",
                    f"if ({self.test()}) {name} += 1;",
                    f"{name} = {name} {self.pick('||', '&&')} {self.test(0)};",
                    f"if ({value} {self.pick('<', '>')} {name}) {name} = {value};",
                )
            )
        self.say(f"hash += (uint32_t){name};")

    def compensated(self):
        total, lost = self.declare("0"), self.fresh("lost")
        self.say(f"T_acc {lost} = 0;")
        with self.loop():
            term = self.declare(f"{self.load()} - {lost}", True)
            moved = self.declare(f"{total} + {term}", True)
            self.say(f"{lost} = ({moved} - {total}) - {term};")
            self.say(f"{total} = {moved};")

    def welford(self):
        mean, spread = self.declare("0"), self.declare("0")
        with self.loop() as i:
            v = self.declare(self.load(), True)
            delta = self.declare(f"{v} - {mean}", True)
            self.say(f"{mean} += {delta} / (T_acc)({i} + 1);")
            self.say(f"{spread} += {delta} * ({v} - {mean}) / 16;")

    def online_softmax(self):
        most, total = self.fresh("most"), self.fresh("total")
        self.say(f"T_acc {most} = -INFINITY, {total} = 0;")
        with self.loop():
            v = self.declare(self.real(1), True)
            new = self.declare(f"fmax({most}, {v})", True)
            self.say(f"{total} = {total} * exp({most} - {new}) + exp({v} - {new});")
            self.say(f"{most} = {new};")
        self.declare(f"{most} + log({total})", True)

    def recurrence(self):
        first, second = self.declare(self.leaf()), self.declare("0")
        with self.filling() as array, self.loop() as i:
            new = self.declare(f"{first} / 2 - {second} / 4 + {self.real(1)} / 4", True)
            self.say(f"{second} = {first};")
            self.say(f"{first} = {self.pick(new, new, f'{self.test(0)} ? 0 : {new}')};")
            self.store(array, i, self.pick(new, first, second))

    def at_a_distance(self):
        if not self.writable():
            self.mapping()
        array, gap = self.writable(), self.pick("1", "2", "4", "9", "17", "a->k", "a->k")
        backward = self.chance(0.6)
        with self.loop(gap, None) if backward else self.loop(None, f"N - {gap}") as i:
            places = [i, f"{i} {'-' if backward else '+'} {gap}"]
            self.rng.shuffle(places)
            self.store(array, places[0], f"{self.load(array, places[1])} / 2 + {self.load('w', i)}")
            if self.chance(0.3):
                self.store(array, places[1], self.leaf())

    def scatter(self):
        with self.filling() as array:
            if array in self.scratch and self.chance(0.5):
                self.say(f"memset({array}, 0, N * sizeof(T_acc));")
            else:
                with self.loop() as i:
                    self.store(array, i, "0")
        with self.some_rounds() as i:
            place = self.pick(f"at[{i}]", f"q[{i}] % N", f"{i} / 3")
            self.store(array, place, self.load("x"), not self.strict and self.chance(0.7))

    def window(self):
        j = self.fresh("j")
        width = self.pick("N / 8", "(N < 4 ? N : 4)", f"a->k && {j} < N")
        with self.filling() as array, self.loop() as i:
            result = self.declare(self.pick("0", self.leaf))
            with self.block(f"for (int64_t {j} = 0; {j} < {width}; {j}++)"):
                place = self.pick(f"{i} - {j}", f"{i} + {j} - 1", f"2 * {i} + {j}")
                self.say(f"if ({place} < 0 || {place} >= N) continue;")
                term = f"{self.load(index=place)} * {self.load('w', j)}"
                self.say(
                    f"{result} = larger({result}, {term});"
                    if self.strict
                    else f"{result} += {term};"
                )
            self.store(array, i, result)

    def matrix(self):
        with self.filling() as array, self.loop() as i:
            result = self.declare("0")
            with self.some_rounds() as j:
                place = self.pick(f"{i} * N + {j}", f"{j} * N + {i}")
                term = f"opw_load(a->z + {place}) * {self.load(index=j)} / 8"
                self.say(f"{result} = {result} {'/ 2 ' * self.strict}+ {term};")
            self.store(array, i, result)

    def scan(self):
        with self.filling("scratch") as state, self.loop() as j:
            self.store(state, j, self.pick("0", self.load))
        with self.filling() as array, self.loop() as i:
            result = self.declare("0")
            with self.loop() as j:
                given = f"opw_load(a->z + {j} * N + {i}) * {self.load('x', i)}"
                self.store(state, j, f"{state}[{j}] / 2 + {given}")
                self.say(f"{result} {self.pick('+=', '+=', '=')} {state}[{j}] / 8;")
            self.store(array, i, result)

    def local_array(self):
        name, j = self.fresh("few"), self.fresh("j")
        with self.filling() as array, self.loop() as i:
            self.say(f"T_acc {name}[4] = {{{self.pick('0', self.leaf)}}};")
            with self.block(f"for (int {j} = 1; {j} < 4; {j}++)"):
                guard = f"if ({self.test(0)}) " * self.chance(0.3)
                self.say(f"{guard}{name}[{j}] = {name}[{j} - 1] * {self.leaf()} + {self.leaf()};")
            place = self.pick("3", "a->mode", f"q[{i}] & 3")
            far = f"({self.load()} > 0 && a->k < 2 ? {name}[a->k * a->k * a->k * 3] : 1)"
            self.store(array, i, f"{name}[{place}] + {self.pick(f'{name}[1]', far)}")

    def taps(self):
        name, on_stack = self.fresh("taps"), self.chance(0.5)
        if on_stack:
            self.say(f"span {name}[N];")
        else:
            self.say(f"span *{name} = opw_scratch(ctx, N * sizeof *{name});")
            self.say(f'if (!{name}) return opw_fail(ctx, "out of memory");')
        with self.loop() as i:
            self.say(f"{name}[{i}] = around({self.real(1)}, {i}, N);")
        with self.filling() as array, self.loop() as i:
            self.say(f"const span *tap = &{name}[{self.index()}];")
            self.store(array, i, f"tap->low * {self.load(index='tap->at[0]')} + tap->high")

    def two_buffers(self):
        with self.filling("scratch") as first, self.loop() as i:
            self.store(first, i, self.load())
        with self.filling("scratch") as second, self.loop() as i:
            self.store(second, i, "0")
        old, new = self.fresh("old"), self.fresh("new")
        self.say(f"T_acc *{old} = {first}, *{new} = {second};")
        with self.block("for (int step = 0; step < a->mode; step++)"):
            with self.loop() as i:
                before = f"({i} > 0 ? {old}[{i} - 1] : 0)"
                self.say(f"{new}[{i}] = larger({old}[{i}], {before}) / 2 + {self.load('w', i)};")
            self.say(f"T_acc *swapped = {old};")
            self.say(f"{old} = {new}, {new} = swapped;")
        self.declare(f"{old}[N / 2]", True)

    def iteration(self):
        with self.filling() as array, self.loop() as i:
            v, rounds = self.declare(self.load()), self.fresh("rounds")
            self.say(f"int {rounds} = 0;")
            going = f"fabs({v}) > 0.3f && {rounds}++ < 5"
            head, tail = self.pick((f"while ({going})", "}"), ("do", f"}} while ({going});"))
            with self.block(head, tail):
                self.say(f"{v} = {v} / 2 + {self.load('w')} / 8;")
            self.store(array, i, v)

    def guard(self):
        with self.loop() as i:
            if self.chance(0.3):
                self.statement(0)
            failure = f'opw_fail(ctx, "small at %ld: %d", (long){i}, q[{i}])'
            self.say(f"if (q[{i}] < 9 && a->mode == 3) return {failure};")
            self.statement(0)

    def across_rows(self):
        with self.some_rounds():
            self.store("a->u", self.index(), self.real(), True)

    def phase(self):
        phases = [self.anything] * 6 + [self.mapping, self.extreme] * 2
        phases += [self.integers, self.compensated, self.recurrence, self.at_a_distance]
        phases += [self.scatter, self.window, self.matrix, self.local_array, self.two_buffers]
        phases += [self.iteration, self.guard, self.taps]
        phases += [self.total, self.total, self.total, self.welford, self.scan] * (not self.strict)
        self.pick(*phases, *[self.online_softmax] * self.libm)

    def write(self):
        rows = "r = ctx->begin; r < ctx->end" if self.sliced else "r = 0; r < a->R"
        with self.block(f"for (int64_t {rows}; r++)"):
            self.say(f"const T *x = a->x + r * {'a->x_stride[0]' if self.strided else 'N'};")
            self.say("const int32_t *at = a->at + r * N;")
            self.say("const uint8_t *q = a->q + r * N;")
            self.say("T *y = a->y + r * N;")
            self.say("uint32_t hash = 0;")
            for _ in range(1 if self.grad == "all" else self.pick(1, 1, 2, 2, 3)):
                self.phase()
            if "y" not in self.readable:
                self.mapping("y")
            if self.summed:
                self.across_rows()
            results = [*self.reals, *[f"{array}[{self.index()}]" for array in self.scratch]]
            self.say(f"opw_store(a->s + r, {' + '.join(results) or 0});")
            self.say("a->h[r] = (int32_t)hash;")
        start = "const int64_t N = a->N;\nconst T *w = a->w;\n"
        for array in self.scratch:
            start += f"T_acc *{array} = opw_scratch(ctx, N * sizeof(T_acc));\n"
            start += f'if (!{array}) return opw_fail(ctx, "out of memory");\n'
        body = textwrap.indent(start, "  ") + "\n".join(self.lines)
        return f"OPW_KERNEL({self.name}) {{\n{body}\n  return OPW_OK;\n}}\n"
