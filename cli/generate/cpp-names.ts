/** C++'s keywords, and the lower-case macros of C, Windows, Apple's platforms and Unreal. */
const RESERVED_IN_CPP: ReadonlySet<string> = new Set(
  `alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
  concept const consteval constexpr constinit const_cast continue contract_assert co_await co_return co_yield decltype
  default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
  mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
  reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this
  thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while
  xor xor_eq
  assert cdecl check checkf complex ensure errno far h_errno hyper i386 interface linux math_errhandling max min near nil
  offsetof pascal s_addr small stderr stdin stdout sun unimplemented unix verify verifyf
  matchfleet std`.split(/\s+/),
);

/** With `_` after it if it is reserved. */
export function unreserved(name: string): string {
  return RESERVED_IN_CPP.has(name) ? `${name}_` : name;
}

/** In ASCII, so that it means the same in any source encoding. `?` is escaped since it may start a trigraph. */
export function stringLiteral(text: string): string {
  const characters = Array.from(new TextEncoder().encode(text), (byte) => {
    const character = String.fromCodePoint(byte);
    if (byte < 32 || byte > 126) return `\\${byte.toString(8).padStart(3, "0")}`;
    return `"\\?`.includes(character) ? `\\${character}` : character;
  });
  const literal = `"${characters.join("")}"`;
  return text.includes("\0") ? `std::string(${literal}, ${characters.length})` : literal;
}
