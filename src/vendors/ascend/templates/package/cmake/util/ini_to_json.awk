# Turns operators' .ini files into one JSON object: a.b=v under [Op] becomes {Op: {a: {b: "v"}}}.
# With -v list=1 it gives just the operators, as npu_supported_ops.json has them.
function quoted(text,    i, c, out) {
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    out = out (c == "\t" ? "\\t" : c == "\\" || c == "\"" ? "\\" c : c)
  }
  return "\"" out "\""
}

function trimmed(text) {
  gsub(/^[ \t]+|[ \t\r]+$/, "", text)
  return text
}

function add(group, key, value) {
  if (!((op, group) in members)) groups[op, ++group_count[op]] = group
  else members[op, group] = members[op, group] ", "
  members[op, group] = members[op, group] quoted(key) ": " quoted(value)
}

{ line = trimmed($0) }
line == "" || line ~ /^[#;]/ { next }

line ~ /^\[.*\]$/ {
  op = substr(line, 2, length(line) - 2)
  if (op in group_count && !list) {
    print FILENAME ":" FNR ": " op " is defined twice" > "/dev/stderr"
    exit failed = 1
  }
  if (!(op in group_count)) ops[++op_count] = op
  group_count[op] += 0
  if (user_defined) add("opInfo", "userDefined", "True")
  next
}

{
  key = trimmed(substr(line, 1, index(line, "=") - 1))
  dot = index(key, ".")
  if (op == "" || !dot) {
    print FILENAME ":" FNR ": expected [Op], or group.key=value under it" > "/dev/stderr"
    exit failed = 1
  }
  if (!user_defined || key != "opInfo.userDefined")
    add(substr(key, 1, dot - 1), substr(key, dot + 1), trimmed(substr(line, index(line, "=") + 1)))
}

END {
  if (failed) exit 1
  print "{" > output
  for (i = 1; i <= op_count; i++) {
    op = ops[i]
    print "  " quoted(op) ": {" > output
    if (list) print "    \"isGray\": false, \"isHeavy\": false" > output
    for (j = 1; j <= group_count[op] && !list; j++)
      print "    " quoted(groups[op, j]) ": {" members[op, groups[op, j]] "}" (j < group_count[op] ? "," : "") > output
    print "  }" (i < op_count ? "," : "") > output
  }
  print "}" > output
}
