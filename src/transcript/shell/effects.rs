//! The files that a script changes, and whether it commits.

use std::path::{Path, PathBuf};

use super::syntax::{self, Command, Word};
use crate::{disk, home};

/// In a patch, a path follows each of these.
pub const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// The program comes after these.
const PREFIXES: &[&str] = &["sudo", "env", "command", "time", "if", "then", "else", "do", "{", "!"];
/// Each prints the id of the commit that it makes.
const COMMITTING: &[&str] = &["commit", "cherry-pick", "revert"];
const MOST_FILES: usize = 100;
/// How many shells within shells are followed.
const MOST_SHELLS: usize = 2;
const LONGEST_FOLDER_BYTES: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    /// Those that it names outright, with no variable or glob. They may be relative.
    pub changed: Vec<PathBuf>,
    pub commits: bool,
}

/// Where a command runs.
#[derive(Clone)]
struct Place<'a> {
    script: &'a str,
    /// `None` after a `cd` to somewhere that is not spelled out.
    folder: Option<PathBuf>,
    shells: usize,
}

impl Place<'_> {
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let path = home::expand_tilde(path);
        if path.is_absolute() { Some(path) } else { Some(self.folder.as_ref()?.join(path)) }
    }

    fn enter(&mut self, folder: Option<&Word>) {
        let entered = folder.and_then(path_in).and_then(|folder| self.resolve(folder));
        self.folder = entered.filter(|folder| folder.as_os_str().len() <= LONGEST_FOLDER_BYTES);
    }
}

impl Effects {
    /// `folder` is the one that the call names for the script to run in, or else is empty.
    pub fn of(script: &str, folder: &Path) -> Self {
        let mut effects = Self::default();
        effects.add_script(Place { script, folder: Some(folder.to_owned()), shells: 0 });
        effects
    }

    fn add_script(&mut self, mut place: Place) {
        // A subshell's `cd` ends with it.
        let mut outer_places = Vec::new();
        for command in syntax::commands_in(place.script) {
            while outer_places.len() > command.depth {
                place = outer_places.pop().unwrap_or(place);
            }
            outer_places.resize(command.depth.min(MOST_SHELLS), place.clone());
            self.add_command(&command, &mut place);
        }
    }

    fn add_command(&mut self, command: &Command, place: &mut Place) {
        self.add_words(&command.outputs, place);
        let is_program =
            |word: &Word| !PREFIXES.contains(&word.text.as_str()) && !word.text.contains('=');
        let Some(index) = command.words.iter().position(is_program) else { return };
        let arguments = &command.words[index + 1..];
        match disk::name_of(Path::new(&command.words[index].text)) {
            "cd" | "pushd" | "popd" => place.enter(operands(arguments, &[]).first().copied()),
            "rm" | "tee" => self.add_words(operands(arguments, &[]), place),
            "touch" => self.add_words(operands(arguments, &["-d", "-r", "-t"]), place),
            "cp" => self.add_copies(arguments, place),
            "mv" => self.add_move(arguments, place),
            "sed" => self.add_words(edited_by_sed(arguments), place),
            "git" => self.add_git(arguments, place.clone()),
            "apply_patch" => self.add_patch(place),
            "sh" | "bash" | "zsh" if place.shells < MOST_SHELLS => {
                if let [flag, script] = arguments
                    && ["-c", "-lc"].contains(&flag.text.as_str())
                {
                    let folder = place.folder.clone();
                    self.add_script(Place {
                        script: &script.text,
                        folder,
                        shells: place.shells + 1,
                    });
                }
            }
            _ => {}
        }
    }

    fn add_git(&mut self, mut arguments: &[Word], mut place: Place) {
        while let [option, rest @ ..] = arguments
            && option.text.starts_with('-')
        {
            if option.text == "-C" {
                place.enter(rest.first());
            }
            let has_value = ["-C", "-c"].contains(&option.text.as_str());
            arguments = rest.get(usize::from(has_value)..).unwrap_or_default();
        }
        let [action, arguments @ ..] = arguments else { return };
        match action.text.as_str() {
            _ if has_option(arguments, &["--dry-run"]) => {}
            "rm" | "mv" if has_option(arguments, &["--cached", "-n"]) => {}
            "rm" => self.add_words(operands(arguments, &[]), &place),
            "mv" => self.add_move(arguments, &place),
            action => self.commits |= COMMITTING.contains(&action),
        }
    }

    fn add_move(&mut self, arguments: &[Word], place: &Place) {
        if let [sources @ .., _] = operands(arguments, &["-t"]).as_slice() {
            self.add_words(sources.iter().copied(), place);
        }
        self.add_copies(arguments, place);
    }

    fn add_copies(&mut self, arguments: &[Word], place: &Place) {
        let operands = operands(arguments, &[]);
        let [sources @ .., last] = operands.as_slice() else { return };
        let Some(target) = path_in(last) else { return };
        if has_option(arguments, &["-t", "--target-directory"]) {
            return;
        }
        let is_folder = sources.len() > 1 || last.text.ends_with(['/', '.']);
        for source in sources {
            match path_in(source).and_then(Path::file_name) {
                Some(name) if is_folder => self.add_path(&target.join(name), place),
                Some(_) => self.add_path(target, place),
                None => {}
            }
        }
    }

    /// A script's first patch reads the headers of them all.
    fn add_patch(&mut self, place: &mut Place) {
        for line in std::mem::take(&mut place.script).lines() {
            if let Some(path) = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)) {
                self.add_path(Path::new(path.trim()), place);
            }
        }
    }

    fn add_words<'a>(&mut self, words: impl IntoIterator<Item = &'a Word>, place: &Place) {
        for path in words.into_iter().filter_map(path_in) {
            self.add_path(path, place);
        }
    }

    fn add_path(&mut self, path: &Path, place: &Place) {
        if self.changed.len() < MOST_FILES
            && let Some(path) = place.resolve(path)
            && !path.starts_with("/dev")
            && !self.changed.contains(&path)
        {
            self.changed.push(path);
        }
    }
}

fn path_in(word: &Word) -> Option<&Path> {
    if word.is_expanded || word.text.is_empty() { None } else { Some(Path::new(&word.text)) }
}

fn has_option(arguments: &[Word], names: &[&str]) -> bool {
    arguments
        .iter()
        .any(|word| word.text.split('=').next().is_some_and(|name| names.contains(&name)))
}

/// The arguments that are neither options nor the values of `options_with_value`.
fn operands<'a>(arguments: &'a [Word], options_with_value: &[&str]) -> Vec<&'a Word> {
    let mut operands = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if word.text == "--" {
            operands.extend(words.by_ref());
        } else if options_with_value.contains(&word.text.as_str()) {
            words.next();
        } else if !word.text.starts_with('-') {
            operands.push(word);
        }
    }
    operands
}

fn edited_by_sed(arguments: &[Word]) -> Vec<&Word> {
    let script_options = ["-e", "-f", "--expression", "--file"];
    let edits_in_place = |word: &Word| {
        let letters = word.text.strip_prefix('-').unwrap_or_default();
        letters.trim_start_matches(['E', 'n', 'r', 's', 'z']).starts_with('i')
    };
    if !arguments.iter().any(edits_in_place) && !has_option(arguments, &["--in-place"]) {
        return Vec::new();
    }
    // On BSD, a backup's suffix is a word of its own.
    let is_suffix = |word: &&Word| !word.is_expanded && ["", ".bak"].contains(&word.text.as_str());
    let scripts = usize::from(!has_option(arguments, &script_options));
    operands(arguments, &script_options).into_iter().skip_while(is_suffix).skip(scripts).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_counts_only_if_the_script_plainly_changes_it() {
        for (script, expected) in [
            ("echo a > x; echo b >>'y z' 2>log &>all", "x,y z,log,all"),
            ("make 2>&1 >/dev/null | tee -a out >&2 < in", "out"),
            ("sed -i 's/a/b/' x y; sed -i '' -e s/a/b/ z; sed -Ei.bak s/a// w", "x,y,z,w"),
            ("sed -n 1,5p x; cat y; grep '>' z; echo \"a > b\" \\> c # > d", ""),
            ("mv a b; cp -r c d/; cp e f g; rm -rf -- -h; touch -d now i", "a,b,d/c,g/e,g/f,-h,i"),
            ("git mv a b && git -C sub rm -q c; git rm --cached d; git add e", "a,b,sub/c"),
            ("cd app && touch a; (cd web; touch b); touch c /d", "app/a,app/web/b,app/c,/d"),
            ("cd $DIR && touch a /b; cd /c; cd -; touch d", "/b"),
            ("rm *.o $A \"$B/c\" {d,e} `f` $(rm g) > $(date).log", ""),
            ("cat > a <<'END'\nrm b > c\nit's\nEND\nA=1 sudo touch d", "a,d"),
            ("git commit -m \"$(cat <<END\nA \" > b)\nEND\n)\" && rm c", "c"),
            ("[[ a > b ]] && (( 2 > 1 )) && diff <(ls) x <<< y", ""),
            ("cd a; apply_patch <<END\n*** Update File: b\n+rm c\nEND", "a/b"),
            ("/bin/bash -lc 'rm a'", "a"),
        ] {
            let changed = Effects::of(script, Path::new("")).changed;
            let paths: Vec<_> = changed.iter().map(|path| path.to_string_lossy()).collect();
            assert_eq!(paths.join(","), expected, "{script}");
        }
    }

    #[test]
    fn only_git_itself_commits() {
        for (script, commits) in [
            ("git add . && git -c user.name=a commit -m b", true),
            ("git cherry-pick abc", true),
            ("git log --grep commit", false),
            ("echo 'git commit'; git commit --dry-run", false),
        ] {
            assert_eq!(Effects::of(script, Path::new("")).commits, commits, "{script}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_to_its_end(script in "(rm |cd |git |sh -c |[-a é\n'\"`$()<>&|#\\\\]){0,40}") {
            let effects = Effects::of(&script, Path::new(""));
            prop_assert!(!effects.commits && effects.changed.len() <= script.len());
        }
    }
}
