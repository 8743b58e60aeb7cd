from tests.support.folders import ids


def made_up_words(pattern, consonants, vowels):
    return " ".join(pattern.format(first + second) for first in consonants for second in vowels)


def test_forms_stay_apart_under_one_file_name_and_with_particles_in_a_name(folder, workspace):
    terms = made_up_words("{0}r{0}n", "bcdfghjklmnpqrstvwxz", "aeiouy")
    for number, name in enumerate(["Ann Lee", "Bob van der Berg", "Carla Diaz"]):
        folder.write(f"{number}/invoice.txt", f"Invoice INV-77{number} {terms}")
        folder.write(f"c{number}.txt", f"Contract with {name} {terms}")
    workspace.index(folder)
    assert [workspace.search(word).total for word in ("invoice", "contract")] == [3, 3]


def test_revisions_fold_in_other_alphabets_too(folder, workspace):
    terms = made_up_words("до{}ор", "бвгдзклмнп", "аеиоуя")
    folder.write("устав v1.txt", f"Устав {terms}")
    folder.write("устав v2.txt", f"Устав {terms} дополнен")
    workspace.index(folder)
    assert ids(workspace.search("устав")) == ["устав v2.txt"]


def test_an_export_without_a_title_folds_with_its_original_but_other_titles_do_not(folder, workspace):
    terms = made_up_words("{0}r{0}n", "bcdfghjklmnpqrstvwxz", "aeiouy")
    folder.write("travel.html", f"<title>Travel policy</title><p>hotels {terms}")
    folder.write("travel.txt", f"hotels {terms}")
    folder.write("a/index.html", f"<title>North</title><p>depots {terms}")
    folder.write("b/index.html", f"<title>South</title><p>depots {terms}")
    workspace.index(folder)
    assert [workspace.search(word).total for word in ("hotels", "depots")] == [1, 2]


def test_the_formats_of_one_file_fold_whatever_their_titles(folder, workspace):
    terms = made_up_words("{0}r{0}n", "bcdfghjklmnpqrstvwxz", "aeiouy")
    folder.write("ann/lease.html", f"<title>Lease</title><p>tenant Ann Lee {terms}")
    folder.write("ann/lease.md", f"# Harbour flat\n\ntenant Ann Lee {terms}")
    folder.write("ann/lease.txt", "tenant " + made_up_words("{0}l{0}m", "bcdfgh", "aeiouy"))
    folder.write("bob/lease.md", f"# Hill house\n\ntenant Bob Diaz {terms}")
    workspace.index(folder)
    found = ids(workspace.search("tenant"))
    assert len(found) == 3
    assert {"ann/lease.txt", "bob/lease.md"} < set(found)
    folder.write("ann/lease.html", f"<title>Lease</title><p>Harbour flat, tenant Ann Lee {terms}")
    workspace.sync()
    assert ids(workspace.search("harbour flat")) == ["ann/lease.md"]


def test_a_later_version_comes_first_unless_the_query_names_another(folder, workspace):
    shared = made_up_words("{0}r{0}n", "bcdfghjklmnpqrstvwxz", "aeiouy")
    old, new = (made_up_words(each, "bcdfghjklm", "aeiouy") for each in ("{0}l{0}m", "{0}s{0}t"))
    folder.write("1.2/mooring-1.2.txt", f"Mooring, mooring. {shared} {old}")
    folder.write("2.0/mooring-2.0.txt", f"{shared} {new} mooring")
    folder.write("release-1.2.txt", f"Winches, winches. {old}")
    folder.write("release-2.0.txt", f"{new} winches")
    workspace.index(folder)
    assert ids(workspace.search("mooring")) == ["2.0/mooring-2.0.txt", "1.2/mooring-1.2.txt"]
    assert ids(workspace.search("mooring 1.2"))[0] == "1.2/mooring-1.2.txt"
    assert ids(workspace.search("mooring balbam"))[0] == "1.2/mooring-1.2.txt"
    assert ids(workspace.search("winches"))[0] == "release-1.2.txt"
