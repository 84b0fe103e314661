// Values as PromQL spells them.
{
  quote(text):: '"' + std.strReplace(std.strReplace(text, '\\', '\\\\'), '"', '\\"') + '"',
  // Jsonnet's own conversion of fractions differs between releases. Text passes through.
  number(value):: if std.isString(value) || value == std.floor(value) then std.toString(value) else std.rstripChars('%.9f' % value, '0'),
}
