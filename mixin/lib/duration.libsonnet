local units = { s: 1, m: 60, h: 3600, d: 86400, w: 604800 };

{
  // '1h30m' is 5400.
  seconds(text)::
    local invalid = error std.toString(text) + ' is not a duration such as 30s, 5m or 1h30m';
    local read(state, char) =
      if std.member('0123456789', char) then state { digits+: char }
      else if char in units && state.digits != '' then
        { total: state.total + std.parseInt(state.digits) * units[char], digits: '' }
      else invalid;
    local result = std.foldl(read, std.stringChars(text), { total: 0, digits: '' });
    if !std.isString(text) || text == '' || result.digits != '' then invalid else result.total,
}
