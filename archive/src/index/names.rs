//! A column of strings that has few distinct ones, all held in memory.

use std::sync::Arc;

use tantivy::SegmentReader;
use tantivy::columnar::Column;
use tantivy::schema::Field;

use super::schema::FIELDS;

pub struct Names {
    pub positions: Column<u64>,
    pub names: Vec<Arc<str>>,
}

impl Names {
    pub fn open(reader: &SegmentReader, field: Field) -> tantivy::Result<Self> {
        let Some(column) = reader.fast_fields().str(FIELDS.schema.get_field_name(field))? else {
            return Ok(Self { positions: Column::build_empty_column(reader.max_doc()), names: Vec::new() });
        };
        let (mut names, mut stream) = (Vec::new(), column.dictionary().stream()?);
        while stream.advance() {
            names.push(String::from_utf8_lossy(stream.key()).into());
        }
        Ok(Self { positions: column.ords().clone(), names })
    }

    /// By the place of a document among those that have one.
    pub fn in_row(&self, row: u32) -> Option<&Arc<str>> {
        self.names.get(self.positions.values.get_val(row) as usize)
    }
}
