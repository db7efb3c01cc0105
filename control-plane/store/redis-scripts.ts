import { createHash } from "node:crypto";
import type { Redis } from "ioredis";

export interface Script {
  readonly source: string;
  readonly sha: string;
}

function script(source: string): Script {
  return { source, sha: createHash("sha1").update(source).digest("hex") };
}

export async function runScript(
  client: Redis,
  { source, sha }: Script,
  args: (string | Buffer)[],
): Promise<unknown> {
  try {
    return await client.call("EVALSHA", [sha, 0, ...args]);
  } catch (error) {
    // Redis did not have the script and ran nothing, so sending it again is safe.
    if (!(error instanceof Error && error.message.startsWith("NOSCRIPT"))) throw error;
    return client.call("EVAL", [source, 0, ...args]);
  }
}

/** A record is its format, its version, the length of its entries, the entries as JSON, and its value. */
export const RECORD = { format: "1", versionAt: 1, lengthAt: 37, entriesAt: 45 } as const;
const VERSION_BYTES = RECORD.lengthAt - RECORD.versionAt;

/**
 * A full Redis refuses a script only at its first write, and never refuses a deletion. So a script that
 * begins by deleting may write past the limit. Redis 7 has a flag for this, which older servers reject.
 *
 * ARGV: the prefix; JSON of [expect, writes, notices, evenIfFull]; then one record per write, empty to delete.
 * Numbers travel as strings because Lua would round them.
 */
export const COMMIT = script(`
local prefix = ARGV[1]
local expect, writes, notices, evenIfFull = unpack(cjson.decode(ARGV[2]))

-- A record's version, and the length of its entries.
local heads = {}
local function headOf(key)
  heads[key] = heads[key] or redis.call('GETRANGE', key, ${RECORD.versionAt}, ${RECORD.entriesAt - 1})
  return heads[key]
end

for _, pair in ipairs(expect) do
  if headOf(pair[1]):sub(1, ${VERSION_BYTES}) ~= pair[2] then return 0 end
end

if evenIfFull then redis.call('DEL', prefix .. 'probe') end

local function entriesOf(key)
  local length = tonumber(headOf(key):sub(${VERSION_BYTES + 1}))
  if not length or length == 0 then return {} end
  return cjson.decode(redis.call('GETRANGE', key, ${RECORD.entriesAt}, ${RECORD.entriesAt - 1} + length))
end

local function weigh(index, member, weight)
  local weights, field = prefix .. 'w:' .. index, ':' .. member
  local old = redis.call('HGET', weights, field)
  if old == weight then return end
  if old then
    redis.call('HINCRBY', weights, 'total', string.format('%.0f', -tonumber(old)))
    redis.call('HDEL', weights, field)
    if redis.call('HLEN', weights) == 1 then redis.call('DEL', weights) end
  end
  if weight ~= '0' then
    redis.call('HSET', weights, field, weight)
    redis.call('HINCRBY', weights, 'total', weight)
  end
end

-- An entry that is written again is changed in place.
local staying = {}
for _, write in ipairs(writes) do
  for _, entry in ipairs(write[3]) do
    staying[entry[1]] = staying[entry[1]] or {}
    staying[entry[1]][entry[2]] = true
  end
end

for _, write in ipairs(writes) do
  for _, entry in ipairs(entriesOf(write[1])) do
    if not (staying[entry[1]] and staying[entry[1]][entry[2]]) then
      redis.call('ZREM', prefix .. 'i:' .. entry[1], entry[2])
      weigh(entry[1], entry[2], '0')
    end
  end
end

for n, write in ipairs(writes) do
  local key, ttl, entries = unpack(write)
  local record = ARGV[n + 2]
  if record == '' then redis.call('DEL', key)
  elseif ttl == '' then redis.call('SET', key, record)
  else redis.call('SET', key, record, 'PX', ttl) end
  for _, entry in ipairs(entries) do
    redis.call('ZADD', prefix .. 'i:' .. entry[1], entry[3], entry[2])
    weigh(entry[1], entry[2], entry[4])
  end
end

for _, notice in ipairs(notices) do redis.pcall('PUBLISH', notice[1], notice[2]) end
return 1
`);

/** ARGV: index, highest score, limit, and the score and member to start after. */
export const RANGE_AFTER = script(`
local index, maxScore, limit, score, member = unpack(ARGV)

-- Lua's own comparison follows the server's locale; sorted sets go by bytes.
local function follows(other)
  for at = 1, math.min(#other, #member) do
    local a, b = other:byte(at), member:byte(at)
    if a ~= b then return a > b end
  end
  return #other > #member
end

local low, high = redis.call('ZCOUNT', index, '-inf', '(' .. score), redis.call('ZCOUNT', index, '-inf', score)
while low < high do
  local middle = math.floor((low + high) / 2)
  if follows(redis.call('ZRANGE', index, middle, middle)[1]) then high = middle else low = middle + 1 end
end

local stop = math.min(low + tonumber(limit), redis.call('ZCOUNT', index, '-inf', maxScore))
if stop <= low then return {} end
return redis.call('ZRANGE', index, low, stop - 1, 'WITHSCORES')
`);

/** ARGV: the prefix, then the indexes. */
export const TALLY = script(`
local tallies = {}
for n = 2, #ARGV do
  local weight = redis.call('HGET', ARGV[1] .. 'w:' .. ARGV[n], 'total')
  tallies[n - 1] = { redis.call('ZCARD', ARGV[1] .. 'i:' .. ARGV[n]), weight or '0' }
end
return tallies
`);

/** ARGV: lease, holder, milliseconds. It passes the memory limit as COMMIT does, since the leader frees memory. */
export const LEASE = script(`
local holder = redis.call('GET', ARGV[1])
if holder and holder ~= ARGV[2] then return 'refused' end
if redis.pcall('SET', ARGV[1], ARGV[2], 'PX', ARGV[3]).ok then return holder and 'renewed' or 'acquired' end
-- Any refusal but the one for memory comes again here, and fails the script.
redis.call('DEL', ARGV[1])
redis.call('SET', ARGV[1], ARGV[2], 'PX', ARGV[3])
return 'full'
`);

/** ARGV: lease, holder. */
export const RELEASE = script(`
if redis.call('GET', ARGV[1]) == ARGV[2] then redis.call('DEL', ARGV[1]) end
`);

/** ARGV: a spare key. Fails on a replica or with memory full. */
export const PROBE = script(`
redis.call('SET', ARGV[1], '')
redis.call('DEL', ARGV[1])
`);
