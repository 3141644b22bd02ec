// Read the ignore list as people type it, by the rules of client/ignore_list.py. docs/privacy.md describes them.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { unescape } from "node:querystring";

const UNDECODED = "\ufffd";
const ANY_DEPTH = "**";
const WILDCARD = /[*?[{\ufffd]/;
const INVISIBLE = /[\0\u200b-\u200f\u202a-\u202e\u2060\ufeff]/g;
const WIDE = "／＼～＃＊＄“”‘’＂＇";
const NARROW = `/\\~#*$""''"'`;
const PARTS = /^(?:[-*] +)?(?:(["'`])(.*?)\1(\S*)|(.*?))[\s,;，；]*(?:\s(?:#|\/\/|;).*)?$/s;
const HOME = /^(?:~|\$HOME|\$\{HOME\})(?=\/|$)/;
const UNKNOWN_START = /^(?:[A-Za-z]:|[$%][^/]*|~|\.+(?=\/|$))/;
const TOKEN = /\{[^{}]*\}|\[[^\]]*\]|\*+|./gsu;

/** A function that tells whether the list covers a folder. */
export function readIgnoreList(file) {
  const texts = (existsSync(file) ? decoded(readFileSync(file)) : "").replace(INVISIBLE, "").split(/[\r\n]/);
  const lines = texts.map((text) => text.trim()).filter((text) => /^[^#＃]/.test(text));
  const tests = lines.map(coverOf);
  return (folder) => tests.length > 0 && spellings(folder).some((path) => tests.some((covers) => covers(path)));
}

function decoded(content) {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[content.toString("hex", 0, 2)] ?? "utf-8";
  return new TextDecoder(encoding).decode(content);
}

/** A line that names a folder as it stands means just that. Any other also covers what it may have meant. */
function coverOf(text) {
  const expanded = text.replace(/^~(?=\/|$)/, homedir);
  const literal = expanded.startsWith("/") ? resolve(expanded) : null;
  const folder = isFolder(literal) ? literal : meaning(text);
  const exists = isFolder(folder);
  const form = exists && !isFolder(folder.toUpperCase()) ? String : folded;
  const prefixes = [folder, literal].flatMap(spellings).map(form);
  const pattern = !exists && WILDCARD.test(folder ?? "") && new RegExp(spellings(folder).map(patternOf).join("|"), "u");
  return (path) => prefixes.some((prefix) => form(path).startsWith(prefix)) || (pattern && pattern.test(form(path)));
}

function meaning(text) {
  const narrowed = [...text].map((character) => NARROW[WIDE.indexOf(character)] ?? character).join("");
  const [, quote, quoted, rest, bare] = PARTS.exec(narrowed);
  let path = (quote ? quoted + rest : bare).trim();
  if (path.startsWith("file:///")) path = unescape(path.slice("file://".length)).replaceAll("\0", "");
  path = path.replace(/\\([ '"()&#!$[\]])/g, "$1").replaceAll("\\", "/");
  path = path.replace(HOME, homedir);
  const isAnchored = path.startsWith("/");
  const names = (isAnchored ? path : path.replace(UNKNOWN_START, "")).split("/").filter((name) => !/^\.?$/.test(name));
  while (/^\*+$/.test(names.at(-1) ?? "")) names.pop();
  return isAnchored || names.length ? resolve("/", ...(isAnchored ? names : [ANY_DEPTH, ...names])) : null;
}

function isFolder(path) {
  return path !== null && existsSync(path) && statSync(path).isDirectory();
}

function spellings(folder) {
  return folder ? [resolve(folder), real(resolve(folder))].map((path) => join(path, "/")) : [];
}

/** Links are followed as far as the path exists. */
function real(path) {
  return existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));
}

function folded(text) {
  return text.normalize("NFKC").toLowerCase();
}

function patternOf(folder) {
  const names = folded(folder).split("/").filter(Boolean);
  return `^/${names.map((name) => (name === ANY_DEPTH ? "(?:[^/]+/)*" : `${namePattern(name)}/`)).join("")}`;
}

function namePattern(name) {
  if (name.includes(UNDECODED)) return "[^/]*[^\\x00-\\x7f][^/]*";
  return (name.match(TOKEN) ?? []).map(tokenPattern).join("");
}

function tokenPattern(token) {
  if (token.startsWith("*")) return "[^/]*";
  if (token === "?") return "[^/]";
  if ([...token].length === 1) return escaped(token);
  const inner = token.slice(1, -1);
  if (token.startsWith("[")) return setPattern(inner);
  const choices = inner.split(",").map((choice) => namePattern(choice.trim()));
  return `(?:${choices.join("|")})`;
}

function setPattern(members) {
  const negated = /^[!^]/.test(members);
  const ranges = [...members.slice(negated).matchAll(/(.)(?:-(.))?/gsu)].map(([, first, last]) => [first, last ?? first]);
  const forwards = ranges.filter(([first, last]) => first.codePointAt(0) <= last.codePointAt(0));
  return `[${negated ? "^/" : ""}${forwards.map((range) => range.map(escaped).join("-")).join("")}]`;
}

function escaped(character) {
  return `\\u{${character.codePointAt(0).toString(16)}}`;
}
