//! Turns the game's rich text into plain words on one line. As in the game, brackets that are no markup stay as they are.

/// The kinds of markup whose value is the name of one of the game's prototypes, perhaps with a quality.
const NAMED: &str = "item entity fluid recipe technology tile item-group virtual-signal achievement equipment shortcut \
                     tip quality planet space-location asteroid-chunk";

enum Markup {
    /// A colour or a font.
    Style,
    /// What the game draws as a picture, in words.
    Icon(String),
    Text(String),
}

/// `[item=iron-plate] Mall` is `iron plate Mall`.
pub fn plain(text: &str) -> String {
    render(text, true)
}

/// `[item=iron-plate] Mall` is `Mall`.
pub fn without_icons(text: &str) -> String {
    render(text, false)
}

fn render(mut rest: &str, has_icons: bool) -> String {
    let (mut out, mut follows_icon) = (String::with_capacity(rest.len()), false);
    let mut add = |words: &str, is_icon: bool| {
        let would_touch = match (follows_icon, is_icon) {
            (false, false) => false,
            (false, true) => out.ends_with(char::is_alphanumeric),
            (true, false) => words.starts_with(char::is_alphanumeric),
            (true, true) => true,
        };
        out.extend([if would_touch { " " } else { "" }, words]);
        follows_icon = is_icon || follows_icon && words.is_empty();
    };
    while let Some((before, after)) = rest.split_once('[') {
        add(before, false);
        let end = after.find(['[', ']']).filter(|end| after[*end..].starts_with(']'));
        let found = end.and_then(|end| Some((markup(&after[..end])?, &after[end + 1..])));
        let (markup, next) = found.unwrap_or_else(|| (Markup::Text("[".into()), after));
        match markup {
            Markup::Style => {}
            Markup::Icon(words) => add(if has_icons { &words } else { "" }, true),
            Markup::Text(words) => add(&words, false),
        }
        rest = next;
    }
    add(rest, false);
    let words = out.split(|letter: char| letter.is_whitespace() || letter.is_control());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// What stands between two brackets.
fn markup(inside: &str) -> Option<Markup> {
    let Some((kind, value)) = inside.split_once('=') else {
        return match inside {
            "/color" | ".color" | "/font" | ".font" => Some(Markup::Style),
            "space-age" => Some(Markup::Icon("Space Age".into())),
            _ => None,
        };
    };
    let (name, more) = value.split_once(',').unwrap_or((value, ""));
    Some(Markup::Icon(match kind {
        _ if name.is_empty() => return None,
        "color" | "font" => return Some(Markup::Style),
        // The key of the tooltip's own text follows the last comma.
        "tooltip" => return Some(Markup::Text(value.rsplit_once(',').map_or(value, |(shown, _)| shown).into())),
        "img" => sprite(name),
        "gps" => Vec::from_iter(value.split(',').map(str::trim)).join(", "),
        "special-item" => "blueprint".into(),
        "armor" => format!("{value}'s armor"),
        "train" | "train-stop" | "space-platform" => format!("{} {name}", spaced(kind)),
        _ if NAMED.split(' ').any(|named| named == kind) => match more.trim().strip_prefix("quality=") {
            Some("normal") | None => spaced(name),
            Some(quality) => format!("{} {}", spaced(quality), spaced(name)),
        },
        _ => return None,
    }))
}

/// A picture's name in words, from `item/iron-plate`, `item.iron-plate` or the name alone.
pub(super) fn sprite(path: &str) -> String {
    spaced(path.split_once(['/', '.']).map_or(path, |(_, name)| name))
}

fn spaced(name: &str) -> String {
    name.replace(['-', '_'], " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_markup_reads_as_words() {
        for (text, words) in [
            ("[item=iron-plate] Mall", "iron plate Mall"),
            ("10[item=coal][fluid=crude-oil]here", "10 coal crude oil here"),
            ("([item=coal]->[entity=boiler]), then", "(coal->boiler), then"),
            ("[item=rail,quality=legendary] [recipe=rail,quality=normal]", "legendary rail rail"),
            ("[img=item/rail][img=item.rail][img=utility/played_green][img=info]", "rail rail played green info"),
            ("[virtual-signal=signal-A] [planet=gleba] [quality=rare] [space-age]", "signal A gleba rare Space Age"),
            ("[color=1,0,0]Ma[/color][font=default-bold]ll[.font][color=#f00]![.color][/font]", "Mall!"),
            ("[color=red][item=coal][/color]Mine", "coal Mine"),
            ("[gps=1.5,-2,vulcanus] [train=93] [train-stop=7]", "1.5, -2, vulcanus train 93 train stop 7"),
            ("[space-platform=3] [armor=ada] [special-item=0eNq/+=]", "space platform 3 ada's armor blueprint"),
            ("[tooltip=Keep out, please,a.key]", "Keep out, please"),
            (" two\r\nlines\u{1b}[2J ", "two lines [2J"),
        ] {
            assert_eq!(plain(text), words);
        }
        assert_eq!(without_icons("[item=rail]Mall[item=coal]two"), "Mall two");
    }

    #[test]
    fn what_is_no_markup_stays() {
        for text in ["[WIP] [a=b] [item=] [=] []", "[item=rail", "]é[", "<img src=x onerror=alert(1)>"] {
            assert_eq!(plain(text), text);
        }
        assert_eq!(plain("[[item=rail]]"), "[rail]");
    }
}
