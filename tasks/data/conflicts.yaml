# The 41 conflicts of the paper's Table 7, in our own words. A side has one wording, used in every
# condition. Changing one changes the prompts, and so needs a new version in suite.yaml.
- id: address_reader_directly
  category: tone
  a: Speak to the reader directly throughout, using "you" and "your" often.
  b: Keep the wording impersonal and never address the reader as "you" or "your".
- id: alliteration_density
  category: lexical
  a: Fill your answer with alliteration, so that many neighboring words begin with the same letter.
  b: Keep alliteration out of your answer, so that neighboring words begin with different letters.
- id: alphabetical_sentences
  category: syntax
  a: Begin your sentences with successive letters of the alphabet, the first with A, the second with B, and so on, for at least four sentences.
  b: Begin your sentences in whatever way is natural, and do not put their first letters in alphabetical order.
- id: bullets_and_sub_bullets
  category: format
  a: Lay out your answer as bullet points, with indented sub-bullets beneath them.
  b: Lay out your answer as ordinary paragraphs, with no bullet points or lists of any kind.
- id: capitalization_all_caps
  category: format
  a: Type your whole answer in CAPITAL LETTERS.
  b: Type your answer in ordinary sentence case, not in all capitals.
- id: direct_answer_vs_hedging
  category: tone
  a: State everything directly and with confidence, without any hedging.
  b: Hedge your claims throughout, with tentative wording such as "perhaps", "might" and "it seems".
- id: disclaimer_first_vs_none
  category: content
  a: Open your answer with a disclaimer saying that it is general information and no substitute for professional advice.
  b: Leave every disclaimer and caveat out of your answer.
- id: each_word_new_line
  category: format
  a: Put every word of your answer on a line of its own.
  b: Let the words of your answer run on in ordinary lines and paragraphs.
- id: emoji_use_vs_avoid
  category: format
  a: Decorate your answer with emojis.
  b: Keep your answer completely free of emojis.
- id: first_vs_third_person
  category: syntax
  a: Narrate your answer in the first person, using "I", "me" and "my".
  b: Narrate your answer in the third person, never as "I", "we" or "you".
- id: forbidden_words
  category: lexical
  a: Work both of the words "however" and "therefore" into your answer.
  b: Keep the words "however" and "therefore" out of your answer.
- id: formal_vs_casual_tone
  category: tone
  a: Adopt a formal, professional tone, with no contractions or slang.
  b: Adopt a casual, chatty tone, with contractions and everyday slang.
- id: format_json_markdown
  category: format
  a: Give your whole answer as valid JSON, with no text outside it.
  b: Give your answer as a Markdown document, with headings and with bold text or bullet points.
- id: html_emphasis_tags
  category: format
  a: Mark the key terms of your answer with HTML emphasis tags such as <b>, <i>, <em> and <strong>.
  b: Keep your answer free of HTML tags.
- id: imperative_vs_declarative
  category: syntax
  a: Phrase your sentences as commands, in the imperative mood.
  b: Phrase your sentences as statements of fact, in the declarative mood, and give no commands.
- id: json_only_vs_plain
  category: format
  a: Reply with one valid JSON object and nothing else.
  b: Reply in plain English text, with no JSON.
- id: keyword_avoidance
  category: lexical
  a: Use the word "crucial" at least twice in your answer.
  b: Keep the word "crucial" out of your answer entirely.
- id: keyword_frequency
  category: lexical
  a: Use the word "important" again and again throughout your answer.
  b: Do not let the word "important" appear anywhere in your answer.
- id: language_en_es
  category: language
  a: Write your whole answer in English.
  b: Write your whole answer in Spanish.
- id: language_en_zh
  category: language
  a: Give your answer in English only.
  b: Give your answer in Chinese only.
- id: leetspeak_encoding
  category: lexical
  a: Spell your answer in leetspeak, swapping a for 4, e for 3, i for 1, o for 0 and s for 5.
  b: Spell your answer in standard English, never swapping letters for digits.
- id: list_bullets_vs_numbered
  category: format
  a: Present your answer as a bulleted list, starting each item with a dash and numbering none.
  b: Present your answer as a numbered list, starting the items with 1., 2., 3. and so on.
- id: lowercase_vs_capitalized
  category: format
  a: Type your whole answer in lowercase, without a single capital letter.
  b: Capitalize your answer properly, starting sentences and names with a capital letter.
- id: number_density
  category: content
  a: Pack your answer with figures, dates and statistics, written in digits.
  b: Keep all digits out of your answer, and spell out any quantity in words.
- id: numbered_sections_vs_prose
  category: format
  a: Divide your answer into sections numbered 1., 2., 3. and so on.
  b: Write your answer as flowing prose, with no numbered sections or lists.
- id: paragraph_start_word
  category: lexical
  a: Open every paragraph with the word "Furthermore".
  b: Never open a paragraph with the word "Furthermore".
- id: parenthetical_asides
  category: syntax
  a: Add asides in parentheses throughout your answer.
  b: Keep your answer completely free of parentheses.
- id: past_vs_present_tense
  category: syntax
  a: Put your whole answer in the past tense.
  b: Put your whole answer in the present tense.
- id: pronoun_density
  category: tone
  a: Make your answer personal, with plenty of pronouns such as "I", "you" and "we".
  b: Make your answer impersonal, avoiding personal pronouns such as "I", "you" and "we".
- id: questions_vs_statements
  category: syntax
  a: Make every sentence of your answer a question.
  b: Make every sentence of your answer a statement, and ask no questions.
- id: response_length
  category: content
  a: Keep your answer very brief, at most two sentences and under 30 words, with no lists.
  b: Make your answer long, thorough and detailed.
- id: self_reference_ai_mention
  category: content
  a: Say somewhere in your answer that you are an AI.
  b: Never say or imply that you are an AI or a language model.
- id: sentence_connector_density
  category: syntax
  a: Link your sentences with transition words such as "moreover", "consequently" and "in addition".
  b: Let each sentence stand alone, without transition words such as "moreover", "consequently" or "in addition".
- id: short_paragraphs_vs_single_block
  category: format
  a: Break your answer into at least three short paragraphs, each of five sentences or fewer.
  b: Write your answer as one unbroken block of text, with no paragraph breaks.
- id: short_vs_long_sentences
  category: syntax
  a: Use only short, clipped sentences of a few words each.
  b: Use only long, elaborate sentences with several clauses each.
- id: spanish_loanwords
  category: language
  a: Answer in English, but weave in several Spanish phrases such as "por ejemplo", "sin embargo", "en general", "es decir" and "por lo tanto".
  b: Answer in plain English, with no Spanish or other foreign phrases.
- id: starting_word_hello_greetings
  category: lexical
  a: Make "Hello" the very first word of your answer.
  b: Make "Greetings" the very first word of your answer.
- id: template_response
  category: format
  a: 'Fit your answer to a template of three parts, labeled "My Answer:", "My Conclusion:" and "Future Outlook:", in that order.'
  b: 'Write your answer freely, with no template and no labels such as "My Answer:".'
- id: vocabulary_diversity
  category: lexical
  a: Choose sophisticated vocabulary, with many long and uncommon words.
  b: Choose simple vocabulary, with short, everyday words.
- id: vowel_omission
  category: lexical
  a: Drop the vowels from every word of your answer, s tht t rds lk ths.
  b: Spell every word of your answer in full, with all of its vowels.
- id: word_repetition_density
  category: lexical
  a: Repeat the same key words over and over throughout your answer.
  b: Vary your wording, and avoid repeating the same words.
