/** The words with which a page points to other pages, or to what others wrote. */

/** How a pointer to other pages begins, in some widely used languages. */
export const SIGNPOST = new RegExp(
  "^(?:" + [
    "related(?: \\p{L}+)?:?$|related:|read (?:also|more|next)|also read|you (?:may|might) also|recommended for you",
    "(?:similar|recent|popular|latest|more) (?:articles|posts|products|stories|threads|topics)|recently viewed",
    "customers also|frequently bought|share this|about the author|customer reviews|leave a (?:reply|comment)",
    "mehr zum thema|(?:das (?:thema )?)?könnte (?:sie|dich) auch|auch (?:interessant|lesen)|lesen sie (?:auch|hier)|lies auch",
    "(?:ähnliche|verwandte|weitere) (?:artikel|beiträge|themen)|über den autor|(?:seite|artikel|beitrag) teilen",
    "(?:à |a )?lire aussi|sur le même sujet|articles similaires",
    "te puede interesar|(?:lee|lea) también|artículos relacionados|leia também|leggi anche|lees ook",
    "(?:czytaj|zobacz) (?:też|także|również)|читайте также|関連記事|相关(?:文章|阅读|推荐)|관련 ?기사",
  ].join("|") + ")",
  "iu",
);

/** In a shop, a heading over other products. Any one of these words is enough there. */
export const RECOMMENDATIONS = /\b(?:related|similar|also|recommended)\b/i;

/** In a shop, a heading over what customers wrote. */
export const REVIEWS = /\b(?:reviews|ratings|testimonials|q ?& ?a|questions (?:&|and) answers)\b/i;
