// English is written in place, and is the key to its Chinese.

import chinese from "./zh.js";

export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");
export const isChinese = language === "zh-CN";

export function t(english, values = {}) {
  const text = (isChinese && chinese[english]) || english;
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export function switchLanguage() {
  localStorage.setItem("language", isChinese ? "en" : "zh-CN");
  location.reload();
}
