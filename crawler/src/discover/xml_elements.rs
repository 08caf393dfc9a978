//! A lenient walk over the elements of an XML document.

use quick_xml::events::{BytesStart, Event};

/// Elements that lie deeper end the reading.
const MAX_DEPTH: usize = 256;

/// An element whose end has not been read yet.
#[derive(Clone, Default)]
pub struct XmlElement {
    /// In lower case, without its prefix. So are the names of the attributes.
    pub name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
}

impl XmlElement {
    fn new(tag: &BytesStart<'_>) -> Self {
        let local = |name: &str| name.rsplit(':').next().unwrap_or_default().to_ascii_lowercase();
        let mut attributes = tag.attributes();
        let attributes = attributes
            .with_checks(false)
            .flatten()
            .map(|attribute| (local(attribute.key.as_ref()), unescaped(&attribute.value)));
        Self { name: local(tag.name().as_ref()), attributes: attributes.collect(), text: String::new() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

fn unescaped(text: &str) -> String {
    quick_xml::escape::unescape(text).map_or_else(|_| text.into(), String::from)
}

/// Calls `closed` at the end of each element, with those that it lies in. Reading stops quietly at a syntax error.
pub fn walk(xml: &str, mut closed: impl FnMut(&[XmlElement], &XmlElement)) {
    let mut reader = quick_xml::Reader::from_str(xml);
    (
        reader.config_mut().expand_empty_elements,
        reader.config_mut().check_end_names,
        reader.config_mut().allow_dangling_amp,
    ) = (true, false, true);
    let mut open: Vec<XmlElement> = Vec::new();
    while open.len() < MAX_DEPTH {
        let text = match reader.read_event() {
            Ok(Event::Text(text)) => text.to_string(),
            Ok(Event::CData(text)) => text.to_string(),
            Ok(Event::GeneralRef(name)) => unescaped(&format!("&{};", &*name)),
            Ok(Event::Start(tag)) => {
                open.push(XmlElement::new(&tag));
                continue;
            }
            Ok(Event::End(_)) => {
                open.pop().inspect(|element| closed(&open, element));
                continue;
            }
            Ok(Event::PI(instruction)) => {
                closed(&open, &XmlElement::new(&BytesStart::from_content(&*instruction, instruction.target().len())));
                continue;
            }
            Ok(Event::Eof) | Err(_) => return,
            Ok(_) => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text += &text;
        }
    }
}
